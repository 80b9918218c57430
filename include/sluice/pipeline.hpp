// Streams host data of any size through the device.
#pragma once

#include <functional>
#include <sluice/sluice.hpp>

namespace sluice {

/// The elements of one item, going in and coming out. A chunk holds whole items.
struct item_sizes {
  index_t in = 1;
  index_t out = 1;

  template <std::convertible_to<detail::count> I>
  constexpr item_sizes(I both) : item_sizes(both, both) {}
  constexpr item_sizes(detail::count going_in, detail::count coming_out) : in(going_in.value), out(coming_out.value) {}
};

/// Which items a call of the body has.
struct chunk {
  index_t first_item = 0;
  index_t items = 0;
};

struct pipeline_options {
  /// 0 leaves the choice to Sluice. The last chunk may be shorter.
  index_t chunk_items = 0;
  /// Elements of the input that each chunk gets before and after its own. Beyond the data's ends their bytes are zero.
  index_t overlap_before = 0;
  index_t overlap_after = 0;
  /// Called on the caller's thread, each time that a chunk has come out.
  std::function<void(index_t items_done)> progress{};
};

namespace detail {

struct pipeline_call {
  site at;
  core* owner;
  item_sizes sizes;
  index_t in_bytes;  ///< Of an element
  index_t out_bytes;
  const pipeline_options* options;
  std::function<void(const storage_ref& in, index_t in_count, const storage_ref& out, chunk)> body;
};

void run_pipeline(const pipeline_call& call, const void* in, index_t in_count, void* out, index_t out_count);
/// Both count in elements.
void run_pipeline(const pipeline_call& call, const std::function<index_t(void*, index_t)>& source,
                  const std::function<void(const void*, index_t)>& sink);

template <class Body, class In, class Out>
concept pipeline_body =
    std::invocable<Body&, buffer<In>&, buffer<Out>&> || std::invocable<Body&, buffer<In>&, buffer<Out>&, chunk>;

template <class R>
using stored_of = std::remove_cv_t<element_of<R>>;

template <class R>
concept writable_range = contiguous<R> && !std::is_const_v<element_of<R>> && std::ranges::borrowed_range<R>;

template <element In, element Out, pipeline_body<In, Out> Body>
pipeline_call describe_pipeline(const runtime& rt, item_sizes sizes, Body& body, const pipeline_options& options,
                                origin where) {
  const auto typed = [&body, sizes](const storage_ref& from, index_t count, const storage_ref& to, chunk place) {
    auto in = peer::make<buffer<In>>(from, 0, shape<1>(count));
    auto out = peer::make<buffer<Out>>(to, 0, shape<1>(place.items * sizes.out));
    if constexpr (std::invocable<Body&, buffer<In>&, buffer<Out>&, chunk>) {
      static_cast<void>(body(in, out, place));
    } else {
      static_cast<void>(body(in, out));
    }
  };
  return {site("pipeline", where), &peer::core_of(rt), sizes, size_of<In>, size_of<Out>, &options, typed};
}

}  // namespace detail

/// Cuts `host_in` into chunks of whole items, and for each calls `body(in, out)` or
/// `body(in, out, chunk)` on this thread. The body submits tasks that write all of the buffer `out`,
/// which then goes to its place in `host_out`. Returns when all is there.
///
/// If the body throws or a task fails, the chunks under way are finished, and the error is thrown.
template <detail::contiguous In, detail::writable_range Out,
          detail::pipeline_body<detail::stored_of<In>, detail::stored_of<Out>> Body>
void pipeline(const runtime& rt, In&& host_in, Out&& host_out, item_sizes sizes, Body&& body,
              const pipeline_options& options = {}, detail::origin where = detail::origin::here()) {
  const std::span in(host_in);
  const std::span out(host_out);
  detail::run_pipeline(
      detail::describe_pipeline<detail::stored_of<In>, detail::stored_of<Out>>(rt, sizes, body, options, where),
      in.data(), static_cast<index_t>(in.size()), out.data(), static_cast<index_t>(out.size()));
}

template <detail::contiguous In, detail::writable_range Out,
          detail::pipeline_body<detail::stored_of<In>, detail::stored_of<Out>> Body>
void pipeline(In&& host_in, Out&& host_out, item_sizes sizes, Body&& body, const pipeline_options& options = {},
              detail::origin where = detail::origin::here()) {
  sluice::pipeline(default_runtime(), host_in, host_out, sizes, body, options, where);
}

/// The same for input of unknown length. `source(std::span<In>)` fills the first elements and returns
/// how many, or 0 at the end; it runs on this thread. `sink(std::span<const Out>)` gets each chunk's
/// output, in order, on a worker. What either throws is thrown from here.
template <detail::element In, detail::element Out = In, std::invocable<std::span<In>> Source,
          std::invocable<std::span<const Out>> Sink, detail::pipeline_body<In, Out> Body>
void pipeline(const runtime& rt, Source&& source, Sink&& sink, item_sizes sizes, Body&& body,
              const pipeline_options& options = {}, detail::origin where = detail::origin::here()) {
  detail::run_pipeline(
      detail::describe_pipeline<In, Out>(rt, sizes, body, options, where),
      [&source](void* room, index_t count) {
        return static_cast<index_t>(source(std::span<In>(static_cast<In*>(room), static_cast<std::size_t>(count))));
      },
      [&sink](const void* first, index_t count) {
        sink(std::span<const Out>(static_cast<const Out*>(first), static_cast<std::size_t>(count)));
      });
}

template <detail::element In, detail::element Out = In, std::invocable<std::span<In>> Source,
          std::invocable<std::span<const Out>> Sink, detail::pipeline_body<In, Out> Body>
void pipeline(Source&& source, Sink&& sink, item_sizes sizes, Body&& body, const pipeline_options& options = {},
              detail::origin where = detail::origin::here()) {
  sluice::pipeline<In, Out>(default_runtime(), source, sink, sizes, body, options, where);
}

}  // namespace sluice
