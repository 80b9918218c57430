#pragma once

#include <deque>

#include "backends/cuda/pinned_arena.hpp"
#include "schedule/types.hpp"

namespace sluice::detail::cuda {

/// A stream, its events, and a ring of pinned memory for the tables that its launches read.
/// Every call needs the context to be current.
class lane {
 public:
  static constexpr std::size_t device_table_bytes = 256 << 10;

  explicit lane(const context& gpu);

  [[nodiscard]] cudaStream_t handle() const { return queue_.get(); }
  /// For whichever thread the lane is lent to.
  [[nodiscard]] cudaEvent_t handoff() const { return handoff_.get(); }

  void record_event(schedule::position at);
  /// The event at a position that has not been reached.
  [[nodiscard]] cudaEvent_t event_at(schedule::position at) const;
  schedule::position reached();

  /// Memory that stays untouched until the next event is reached, or null if the ring is full.
  char* reserve_table(std::size_t bytes);

  /// Where each graph on this lane copies its table to. They run in turn, so they share it.
  [[nodiscard]] char* device_table() const { return device_table_; }
  void set_device_table(char* memory) { device_table_ = memory; }

  [[nodiscard]] std::size_t events() const { return recorded_.size() + spare_.size() + 1; }

 private:
  struct recorded_event {
    schedule::position at;
    std::size_t table_head;
    event passed;
  };

  const context& gpu_;
  stream queue_;
  event handoff_;
  std::deque<recorded_event> recorded_;
  std::vector<event> spare_;
  schedule::position reached_ = 0;
  pinned_arena::slab tables_;
  char* device_table_ = nullptr;
  std::size_t table_head_ = 0;  // Both count on past the end of the ring
  std::size_t table_tail_ = 0;
};

}  // namespace sluice::detail::cuda
