#pragma once

#include <sluice/config.hpp>
#include <unordered_set>

#include "task/allowance.hpp"

namespace sluice::detail {

/// Bounds the number of pending tasks by putting to sleep the threads that are furthest ahead.
class throttle {
 public:
  explicit throttle(index_t limit) : limit_(limit) {}

  /// Called before a task is made. If the task is beyond the limit, returns what it must release.
  allowance* enter() { return crowded_.load(std::memory_order_relaxed) ? enter_crowded() : nullptr; }

  /// Says whether this made the runtime crowded.
  bool note_unread(index_t entries) { return entries >= limit_ && !crowded_ && !crowded_.exchange(true); }

  // For the dispatcher.
  void set_pending(index_t tasks);
  /// A sleeper is woken when half its allowance is free. Now and then this wakes those with less
  /// room, as their other tasks may be blocked.
  void wake_stragglers(clock::time_point now, bool is_idle);

 private:
  allowance* enter_crowded();

  index_t limit_;
  std::atomic<bool> crowded_ = false;
  std::mutex mutex_;
  std::unordered_set<allowance*> sleepers_;
  clock::time_point last_waking_;
  bool was_idle_ = false;
};

}  // namespace sluice::detail
