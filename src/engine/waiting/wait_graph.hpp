// Which tasks' bodies wait for which, across all runtimes. A wait that would close a cycle is refused.
#pragma once

#include <compare>
#include <mutex>
#include <optional>
#include <vector>

#include "schedule/types.hpp"

namespace sluice::detail {

class core;

/// Names a task of any runtime while it is unfinished.
struct task_key {
  const core* owner = nullptr;
  schedule::task_id id;

  friend bool operator==(const task_key&, const task_key&) = default;
};

struct blocking_wait {
  struct body {
    task_key of;
    std::uint64_t epoch = 0;
  };

  std::vector<body> blocked;  ///< Those that the waiting thread is in
  const core* on = nullptr;
  /// The tasks of that runtime, started or not, whose bodies must end first.
  std::vector<schedule::task_id> needs;
  /// For a drain: it needs all of this epoch and the earlier ones.
  std::optional<std::uint64_t> drains;
};

/// False if the wait needs, through other waits or not, a body that it blocks.
[[nodiscard]] bool try_enter_wait(const blocking_wait& wait);
/// Enters it without those of its needs.
void enter_wait_without_cycles(blocking_wait& wait);
/// Does nothing for one that was not entered.
void leave_wait(const blocking_wait& wait);

/// Held across `fork`.
std::mutex& wait_graph_mutex();
void clear_wait_graph_locked();

}  // namespace sluice::detail
