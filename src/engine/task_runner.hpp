#pragma once

#include "engine/errors/failure_tracker.hpp"
#include "engine/submission_queue.hpp"
#include "engine/task_batch.hpp"
#include "task/hooks.hpp"

namespace sluice::detail {

/// Does the work that falls to other threads than the dispatcher: host tasks, stream calls, loops and copies.
/// Any thread may call.
class task_runner {
 public:
  /// With `is_serial` the device runs one task at a time, so a fault is that task's.
  task_runner(core* runtime, backend& device, copier& copies, failure_tracker& failures, submission_queue& queue,
              hooks* diagnostics, bool is_serial)
      : runtime_(runtime),
        device_(device),
        copies_(copies),
        failures_(failures),
        queue_(queue),
        hooks_(diagnostics),
        is_serial_(is_serial) {}

  /// Runs a task unless it needs spoiled data, and reports its end.
  void run_on_worker(task& next);
  /// For a task that has been admitted, and whose submitter has been woken. Runs it with `theirs` ordered
  /// as its lane is, reports its end, and throws what it threw.
  void run_on_submitter(task& next, stream_handle theirs);

  /// Copies between any two kinds of memory, on no lane, and returns when that is done.
  void copy_now(const site& at, const copy_arguments& copy, memory_kind to, memory_kind from);
  /// The same for bytes that have this merged layout on both sides.
  void copy_box_now(const site& at, const copy_arguments& copy, const box_layout& layout, memory_kind to,
                    memory_kind from);

 private:
  void run_batch(task_batch& tasks);
  /// These say whether the task ran. Only the second throws.
  bool try_run(task& next);
  bool run(task& next, stream_handle theirs);
  void record(task& call);
  void run_loop(task& loop);
  void start(task& next, stream_handle theirs);
  template <std::invocable Work>
  void timed(task& next, const Work& work);
  template <std::invocable Work>
  void inspected(const task& next, const Work& work);
  void await_lane(const char* when, const task& next);

  core* runtime_;
  backend& device_;
  copier& copies_;
  failure_tracker& failures_;
  submission_queue& queue_;
  hooks* hooks_;
  bool is_serial_;
};

}  // namespace sluice::detail
