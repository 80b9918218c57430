#pragma once

#include "engine/recycler.hpp"
#include "engine/waiting/wait_graph.hpp"
#include "engine/worker_pool.hpp"
#include "schedule/scheduler.hpp"

namespace sluice::detail {

/// Adds all that a task of `runtime` follows to what a wait needs, on that runtime's dispatcher. False if the wait
/// would then need a body that it blocks.
bool try_extend_wait(const std::shared_ptr<remote_needs>& wait, const core& runtime, const schedule::task_graph& graph,
                     schedule::task_id needed);

/// The dispatcher's side of waits inside tasks: refuses those that could never end, and gives a
/// waiting worker the host tasks that it waits for.
class nested_waits {
 public:
  nested_waits(schedule::scheduler& scheduler, recycler& recycling, failure_tracker& failures, worker_pool& workers,
               wake_list& wakeups)
      : scheduler_(scheduler), recycler_(recycling), failures_(failures), workers_(workers), wakeups_(wakeups) {}

  /// Finishes adding a task that will wake a body, once its edges are known. Cancels it if it never could.
  void accept(task& waking);
  /// False, with the reason in the waiter, if the drain could never end.
  bool try_begin_drain(waiter& body, std::uint64_t epoch);
  /// A body has submitted a task that waits for another runtime. The drains that wait for the body need it too.
  void note_late_need(task& child) const;

  /// A task with a helper is on its way to the workers.
  void note_ready(task& next);
  /// Such a task has ended. Says whether its helper ran it.
  bool note_end(task& done);
  /// Call it when the workers have been given all that is ready, and before any waiter is woken.
  void hand_out(clock::time_point now);

 private:
  [[nodiscard]] task& task_of(schedule::task_id id) const { return *static_cast<task*>(graph_[id].payload); }
  static bool refuse(waiter& body);
  bool try_begin(task& waking);
  void give_up_data(const task& refused, waiter& body);

  schedule::scheduler& scheduler_;
  const schedule::task_graph& graph_ = scheduler_.graph();
  recycler& recycler_;
  failure_tracker& failures_;
  worker_pool& workers_;
  wake_list& wakeups_;
  std::vector<std::pair<std::uint64_t, std::weak_ptr<remote_needs>>> drains_;  // With their epochs
  std::vector<waiter*> with_news_;
  bool is_helping_ = false;
};

}  // namespace sluice::detail
