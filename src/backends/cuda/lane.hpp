#pragma once

#include <atomic>
#include <deque>
#include <sluice/detail/gate.hpp>

#include "backends/cuda/graphs/recordings.hpp"
#include "backends/cuda/pinned_arena.hpp"
#include "schedule/tuning.hpp"
#include "task/task.hpp"

namespace sluice::detail::cuda {

/// A stream, its events, and a ring of pinned memory for the tables that its launches read.
/// Every call needs the context to be current.
class lane {
 public:
  static constexpr std::size_t device_table_bytes = 256 << 10;
  static constexpr std::size_t counter_bytes = schedule::tuning::tasks_per_launch * sizeof(block_counter);
  static constexpr std::size_t device_bytes = device_table_bytes + counter_bytes;

  explicit lane(const context& gpu);

  [[nodiscard]] cudaStream_t handle() const { return queue_.get(); }
  /// For whichever thread the lane is lent to.
  [[nodiscard]] cudaEvent_t handoff() const { return handoff_.get(); }

  /// The dispatcher calls this ahead of each step, and names each of its tasks. If the step is one task, or ends in one
  /// that follows all its others, it then names that one again.
  void begin_step() { flags_ = {}; }
  void note_member(const task& admitted);
  void note_last(const task& queued);
  /// For whichever thread has let a user's function queue work.
  void note_call() { ++writers_to_host_; }

  void record_event(schedule::position at);
  /// The event at a position that has not been reached.
  [[nodiscard]] cudaEvent_t event_at(schedule::position at) const;
  schedule::position reached();
  /// Whether all its events are known to have passed.
  [[nodiscard]] bool is_idle() const { return recorded_.empty(); }

  /// Memory that stays untouched until the next event is reached, or null if the ring is full.
  char* reserve_table(std::size_t bytes);

  /// Takes `device_bytes` for what its steps share, as they run in turn.
  void set_device_memory(char* memory);
  /// Where each graph copies its table to.
  [[nodiscard]] char* device_table() const { return device_memory_; }
  /// One for each task of a step.
  [[nodiscard]] block_counter* counters() const {
    return reinterpret_cast<block_counter*>(device_memory_ + device_table_bytes);
  }

  [[nodiscard]] recordings& recorded() const { return *calls_; }

  [[nodiscard]] std::size_t events() const { return recorded_.size() + spare_.size() + 1; }

 private:
  struct recorded_event {
    schedule::position at;
    std::size_t table_head;
    event passed;
    std::span<flagged_word> flags;  // If there are any: when all are written, what came before the event has ended
  };

  bool has_passed(const recorded_event& asked);
  void pass_oldest();

  const context& gpu_;
  stream queue_;
  event handoff_;
  std::unique_ptr<recordings> calls_ = std::make_unique<recordings>(gpu_);
  std::deque<recorded_event> recorded_;
  std::vector<event> spare_;
  schedule::position reached_ = 0;
  std::span<flagged_word> flags_;              // Of the last step
  std::atomic<unsigned> writers_to_host_ = 0;  // Since the last event
  unsigned polls_ = 0;                         // Since the last event
  unsigned new_events_ = 0;                    // Since the last poll
  pinned_arena::slab tables_;
  char* device_memory_ = nullptr;
  std::size_t table_head_ = 0;  // Both count on past the end of the ring
  std::size_t table_tail_ = 0;
};

}  // namespace sluice::detail::cuda
