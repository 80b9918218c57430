#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "base/sync.hpp"

namespace sluice::detail {

struct nested_wait;

/// A thread that waits for the dispatcher, and what it is told. Lives on that thread's stack.
class waiter {
 public:
  waiter();
  waiter(const waiter&) = delete;
  waiter& operator=(const waiter&) = delete;
  ~waiter();

  void wait();
  [[nodiscard]] bool is_woken() const { return state_.load(std::memory_order_acquire) == done; }

  std::unique_ptr<nested_wait> nested;
  bool awaits_gpu = false;
  bool throws = true;  ///< If not, a failure that it meets goes to the handler
  /// Set if the awaited memory may be gone after the wait, even after a refusal: how to tell of that.
  const char* loses_data = nullptr;
  bool was_refused = false;  ///< The wait could never have ended, and nothing was waited for
  std::string failure;       ///< Empty if all went well

 private:
  friend class wake_list;
  friend nested_wait;
  static constexpr std::uint32_t awake = 0;
  static constexpr std::uint32_t asleep = 1;
  static constexpr std::uint32_t done = 2;

  /// Spins briefly if there are cores to spare, then sleeps.
  void sleep();
  void rearm();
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
