// Streams host data of any size through the device.
//
// Upload, work and download overlap. Unless `chunk_items` is given, a chunk has up to 8 MiB, or more if an item or the
// overlaps need it. The chunks under way stay within a quarter of the runtime's memory limit, which leaves the rest to
// the body. So the data may be larger than the GPU's memory, or a mapped file.
//
// Pinned ranges go straight over the link. Staging threads copy pageable memory through pinned memory, as they do for
// large transfers of `copy`, `borrow`, `to_vector` and `buffer(range)`.
//
// If the body, the source, the sink or `progress` throws, or a chunk's task fails, the chunks under way are finished
// and freed, and `pipeline` throws the first error. Part of the output may have been written.
#pragma once

#include <functional>
#include <sluice/sluice.hpp>

namespace sluice {

/// The elements of one item, going in and coming out. A chunk holds whole items.
struct item_sizes {
  /// Going in.
  index_t in = 1;
  /// Coming out.
  index_t out = 1;

  /// One number for both.
  template <std::convertible_to<detail::count> I>
  constexpr item_sizes(I both) : item_sizes(both, both) {}
  /// As in `{1000, 501}`.
  constexpr item_sizes(detail::count going_in, detail::count coming_out) : in(going_in.value), out(coming_out.value) {}
};

/// Which items a call of the body has.
struct chunk {
  /// Counted from the start of the input.
  index_t first_item = 0;
  /// How many. Empty input has no chunk.
  index_t items = 0;
};

/// How a pipeline cuts its input, and tells of its progress.
struct pipeline_options {
  /// Items in a chunk; 0 leaves the choice to Sluice. The last chunk may be shorter.
  index_t chunk_items = 0;
  /// Elements, not items, that `in` also has before the chunk's own. Beyond the data's ends their bytes are zero.
  index_t overlap_before = 0;
  /// The same, after the chunk's own.
  index_t overlap_after = 0;
  /// Called on the caller's thread with the items done so far, each time that a chunk has come out.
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

/// Takes the contiguous range `host_in` through the device, and returns when all the output is in `host_out`.
///
/// For each chunk of whole items, in order, this thread calls `body(in, out)` or `body(in, out, chunk)` with two
/// buffers of rank 1. The body submits any tasks, which must write all of `out`.
///
/// `host_out` may start where `host_in` does, if there is no `overlap_before` and an item does not grow in bytes. The
/// ranges may overlap in no other way. Ranges that are no whole number of items, or differ in that number, throw before
/// any work.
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

/// A pipeline between ranges, on the default runtime.
template <detail::contiguous In, detail::writable_range Out,
          detail::pipeline_body<detail::stored_of<In>, detail::stored_of<Out>> Body>
void pipeline(In&& host_in, Out&& host_out, item_sizes sizes, Body&& body, const pipeline_options& options = {},
              detail::origin where = detail::origin::here()) {
  sluice::pipeline(default_runtime(), host_in, host_out, sizes, body, options, where);
}

/// A pipeline for input of unknown length, called as `pipeline<In, Out>(...)`.
///
/// `source(std::span<In>)` runs on this thread. It fills the first elements and returns how many, or 0 at the end. It
/// is called until a chunk is full, so set `chunk_items` where output must not lag. If it ends inside an item, the call
/// throws after the whole items have come out.
///
/// `sink(std::span<const Out>)` gets each chunk's output, in order, on a worker. Once it has thrown, it is not called
/// again.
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

/// A pipeline from a source to a sink, on the default runtime.
template <detail::element In, detail::element Out = In, std::invocable<std::span<In>> Source,
          std::invocable<std::span<const Out>> Sink, detail::pipeline_body<In, Out> Body>
void pipeline(Source&& source, Sink&& sink, item_sizes sizes, Body&& body, const pipeline_options& options = {},
              detail::origin where = detail::origin::here()) {
  sluice::pipeline<In, Out>(default_runtime(), source, sink, sizes, body, options, where);
}

}  // namespace sluice
