#pragma once

#include <array>
#include <string>
#include <vector>

#include "runtime/sync.hpp"

namespace sluice::detail {

struct task;

/// A thread that waits for the dispatcher, and what it is told. Lives on that thread's stack.
class waiter {
 public:
  /// Spins briefly if there are cores to spare, then sleeps.
  void wait();

  task* inside = nullptr;    ///< The task whose body is waiting, if any
  std::vector<int> lanes;    ///< Those that this thread has been lent
  bool throws = true;        ///< If not, a failure that it meets goes to the handler
  bool was_refused = false;  ///< The wait could never have ended, and nothing was waited for
  std::string failure;       ///< Empty if all went well

 private:
  friend class wake_list;
  static constexpr std::uint32_t awake = 0;
  static constexpr std::uint32_t asleep = 1;
  static constexpr std::uint32_t done = 2;

  void wake();

  std::atomic<std::uint32_t> state_ = awake;
  std::array<waiter*, 4> children_{};
};

/// Waiters to be woken together. Sleepers wake each other, so that the caller makes one
/// system call however many there are.
class wake_list {
 public:
  void add(waiter& next) { waiters_.push_back(&next); }
  void wake_all();

 private:
  std::vector<waiter*> waiters_;
};

}  // namespace sluice::detail
