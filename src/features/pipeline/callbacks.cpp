// A pipeline from a source to a sink.
#include <cstring>
#include <memory>

#include "base/host_memory.hpp"
#include "features/pipeline/chunk_window.hpp"

namespace sluice::detail {

namespace {

/// Gathers a source's elements into chunks, with their overlaps.
class chunk_reader {
 public:
  chunk_reader(const pipeline_call& call, const chunk_layout& layout,
               const std::function<index_t(void*, index_t)>& source)
      : call_(call),
        layout_(layout),
        source_(source),
        capacity_(layout.input_bytes(layout.chunk_items)),
        bytes_(static_cast<char*>(allocate_pages(capacity_)), &std::free),
        filled_(layout.before) {
    if (!bytes_) reject(call.at, "there is no host memory for a chunk of {} bytes", {capacity_});
    std::memset(bytes_.get(), 0, static_cast<std::size_t>(filled_));
  }

  /// Reads on until a chunk is full or the input has ended. Returns the chunk's items.
  index_t read() {
    while (!has_ended_ && filled_ < capacity_) {
      const index_t room = (capacity_ - filled_) / call_.in_bytes;
      const index_t count = source_(bytes_.get() + filled_, room);
      if (count < 0 || count > room) reject(call_.at, "the source gave {} elements, with room for {}", {count, room});
      has_ended_ = count == 0;
      filled_ += count * call_.in_bytes;
    }
    std::memset(bytes_.get() + filled_, 0, static_cast<std::size_t>(std::min(layout_.after, capacity_ - filled_)));
    return std::min(layout_.chunk_items, unused_bytes() / layout_.item_in);
  }

  [[nodiscard]] const char* data() const { return bytes_.get(); }
  [[nodiscard]] index_t unused_bytes() const { return filled_ - layout_.before; }

  void advance(index_t items) {
    filled_ -= items * layout_.item_in;
    std::memmove(bytes_.get(), bytes_.get() + items * layout_.item_in, static_cast<std::size_t>(filled_));
  }

 private:
  const pipeline_call& call_;
  const chunk_layout& layout_;
  const std::function<index_t(void*, index_t)>& source_;
  index_t capacity_;
  std::unique_ptr<char, void (*)(void*)> bytes_;
  index_t filled_;
  bool has_ended_ = false;
};

/// Calls a sink until it throws, and keeps what it threw.
struct guarded_sink {
  const std::function<void(const void*, index_t)>& sink;
  index_t element_bytes;
  std::exception_ptr thrown;

  void operator()(std::span<const char> bytes) {
    try {
      sink(bytes.data(), std::ssize(bytes) / element_bytes);
    } catch (...) {
      thrown = std::current_exception();
      throw;  // Spoils the order of the chunks, so that no later one reaches the sink
    }
  }
};

index_t pump(const pipeline_call& call, const chunk_layout& layout, chunk_reader& reader, guarded_sink& deliver) {
  const auto order = peer::make<token>(allocate_token(*call.owner));
  chunk_window window(call, layout);
  chunk place;
  for (; (place.items = reader.read()) != 0; place.first_item += place.items) {
    window.make_room();
    const storage_ref in = allocate_copy(call.at, *call.owner, reader.data(), layout.input_bytes(place.items));
    reader.advance(place.items);
    const auto out =
        peer::make<buffer<const char>>(window.work_on(in, place), 0, shape<1>(place.items * layout.item_out));
    const auto delivered = peer::make<token>(allocate_token(*call.owner));
    draft_call<callee::host_function, false, guarded_sink&>(call.at, submit_to_worker{}, deliver, out, order,
                                                            delivered);
    window.add(region_of(delivered), place);
  }
  window.finish();
  return place.first_item;
}

}  // namespace

void run_pipeline(const pipeline_call& call, const std::function<index_t(void*, index_t)>& source,
                  const std::function<void(const void*, index_t)>& sink) {
  const chunk_layout layout(call, std::nullopt);
  chunk_reader reader(call, layout, source);
  guarded_sink deliver{.sink = sink, .element_bytes = call.out_bytes, .thrown = nullptr};
  index_t items = 0;
  try {
    items = pump(call, layout, reader, deliver);
  } catch (const error&) {
    if (deliver.thrown) std::rethrow_exception(deliver.thrown);
    throw;
  }
  if (reader.unused_bytes() != 0) {
    reject(call.at, "after {} whole items, the source ended with {} of an item's {} elements",
           {items, reader.unused_bytes() / call.in_bytes, call.sizes.in});
  }
}

}  // namespace sluice::detail
