// A wait inside the body of a task, of this runtime or another.
#pragma once

#include <memory>
#include <vector>

#include "engine/waiting/wait_graph.hpp"
#include "task/task.hpp"

namespace sluice::detail {

/// For the bodies that this thread is in. One that waits does not use its lane, and may never give up its frames.
void note_bodies_waiting(bool are_waiting);

/// A worker that waits may be given the host tasks that it waits for, one at a time. Tasks that recurse
/// then run depth first, and as deeply as functions.
struct nested_wait : blocking_wait {
  /// Null unless this thread is running a task.
  static std::unique_ptr<nested_wait> of_this_thread(core& runtime);

  /// Sleeps until the waiter is answered. Meanwhile others may use the lanes that this thread was lent.
  void wait(waiter& sleeper);

  core* runtime = nullptr;
  const task* inside = nullptr;  ///< The innermost
  bool can_help = false;

  // The dispatcher writes these.
  std::vector<schedule::task_id> offered;  ///< Ready tasks that it needs, unless a worker has taken them
  task* given = nullptr;                   ///< The waiter was woken to run this

 private:
  void run_given() const;
  void run_given_here() const;
};

}  // namespace sluice::detail
