#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "schedule/repeat.hpp"
#include "schedule/task_graph.hpp"

namespace sluice::detail::schedule {

/// Where the device keeps up with a loop, a window's first tasks would start before its last had come, and no window
/// would be whole. This holds the tasks that go on a known pattern while the window before them runs.
class window_holds {
 public:
  /// What is known of one source.
  class source {
   public:
    [[nodiscard]] bool is_in_a_loop() const { return pattern_ != nullptr; }

   private:
    friend window_holds;

    std::shared_ptr<const pattern> pattern_;
    std::vector<task_id> held_;  // The last tasks of its open window
    duration began_{};
  };

  /// Takes the task at `place` in the open window of a source that is in a loop, before the task is sealed.
  void add(task_graph& graph, source& from, task_id id, std::size_t place, duration now);
  /// The source's window was full, and has been cut with `left` tasks over. The next is held if it is `known`.
  void go_on(task_graph& graph, source& from, std::shared_ptr<const pattern> known, std::size_t left, duration now);
  /// The source's loop has ended, or is held up.
  void stop(task_graph& graph, source& from);

  void release_overdue(task_graph& graph, duration now);
  /// When `release_overdue` must be called at the latest.
  [[nodiscard]] std::optional<duration> deadline() const;

 private:
  void release(task_graph& graph, source& from, std::size_t kept);

  std::vector<source*> holding_;  // In the order in which they began
};

}  // namespace sluice::detail::schedule
