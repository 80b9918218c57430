#pragma once

#include <deque>
#include <optional>
#include <sluice/pipeline.hpp>

namespace sluice::detail {

/// A pipeline's sizes in bytes. Making one checks the call.
struct chunk_layout {
  /// `items` is the length of the input, if that is known.
  chunk_layout(const pipeline_call& call, std::optional<index_t> items);

  /// With the overlaps.
  [[nodiscard]] index_t input_bytes(index_t items) const { return before + items * item_in + after; }

  index_t item_in = 0;
  index_t item_out = 0;
  index_t before = 0;
  index_t after = 0;
  index_t chunk_items = 0;
  std::size_t chunks_in_flight = 0;
};

/// The chunks under way. Waiting for the oldest bounds the memory. When this ends, none is under way.
class chunk_window {
 public:
  chunk_window(const pipeline_call& call, const chunk_layout& layout) : call_(call), layout_(layout) {}
  chunk_window(const chunk_window&) = delete;
  chunk_window& operator=(const chunk_window&) = delete;
  ~chunk_window();

  /// These throw if a chunk has failed.
  void make_room() { wait_until_at_most(layout_.chunks_in_flight - 1); }
  void finish() { wait_until_at_most(0); }

  /// Calls the body, and returns the chunk's output.
  [[nodiscard]] storage_ref work_on(const storage_ref& in, chunk place) const;
  /// The chunk has come out when the tasks on `last` have ended.
  void add(const region& last, chunk place);

 private:
  struct under_way {
    storage_ref memory;
    region last;
    index_t items_done;
  };

  void wait_until_at_most(std::size_t count);
  void drain(const region& data) const noexcept;

  const pipeline_call& call_;
  const chunk_layout& layout_;
  std::deque<under_way> chunks_;
};

inline region first_bytes(const storage_ref& memory, index_t bytes) {
  return {.memory = memory.get(), .offset = 0, .bytes = bytes};
}

}  // namespace sluice::detail
