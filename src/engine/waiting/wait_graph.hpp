// Which tasks' bodies wait for which, across all runtimes. A wait that would close a cycle is refused.
#pragma once

#include <compare>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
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

struct blocking_wait;

/// What a wait needs by way of copies between runtimes. Their dispatchers find it after the wait has begun, and each
/// task once.
class remote_needs {
 public:
  explicit remote_needs(const blocking_wait& of) : of_(&of) {}

  /// Only that runtime's dispatcher may use the set. Null once the wait has ended.
  [[nodiscard]] schedule::task_id_set* seen_in(const core& runtime);
  /// False, with no change, if they need a body that the wait blocks.
  [[nodiscard]] bool try_add(const core& runtime, std::span<const schedule::task_id> needs);

 private:
  friend struct wait_graph;

  // Guarded by `wait_graph_mutex`.
  const blocking_wait* of_;
  std::vector<task_key> tasks_;
  std::map<const core*, schedule::task_id_set> seen_;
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
  std::shared_ptr<remote_needs> remote;
};

/// False if the wait needs, through other waits or not, a body that it blocks.
[[nodiscard]] bool try_enter_wait(blocking_wait& wait);
/// Enters it without those of its needs.
void enter_wait_without_cycles(blocking_wait& wait);
/// Does nothing for one that was not entered.
void leave_wait(const blocking_wait& wait);

/// Held across `fork`.
std::mutex& wait_graph_mutex();
void clear_wait_graph_locked();

}  // namespace sluice::detail
