#pragma once

#include <sluice/config.hpp>

#include "base/sync.hpp"

namespace sluice::detail {

/// The tasks that one thread has pending beyond a runtime's limit.
struct allowance {
  /// With these few, a thread that submits little is never held up by one that floods.
  static constexpr int most_tasks = 64;
  static constexpr std::uint32_t one_wake_up = 1U << 16U;

  static int references_in(std::uint32_t value) { return static_cast<int>(value % one_wake_up); }

  /// In the low half, a reference for the thread and one for each such task. In the high half, a
  /// count of wake-ups. The thread sleeps on the word, so that it misses a change of neither.
  std::atomic<std::uint32_t> word = 1;
  // For the thread alone, while it runs a task's body.
  index_t free_passes = 0;
  index_t last_grant = 0;

  void wake() {
    word += one_wake_up;
    futex_wake(&word);
  }
  void release();
};

}  // namespace sluice::detail
