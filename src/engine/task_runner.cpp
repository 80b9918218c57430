#include "engine/task_runner.hpp"

#include <cstring>

#include "backends/annotation.hpp"
#include "base/host_reserve.hpp"
#include "base/site.hpp"
#include "task/loop_plan.hpp"
#include "task/this_thread.hpp"
#include "task/timing.hpp"

namespace sluice::detail {

namespace {

/// A loop's counters in the device's memory.
struct counters_on_lane {
  backend& device;
  schedule::lane_index lane;

  [[nodiscard]] bool load(const bool* done) const {
    bool value = false;
    device.read_on_lane(lane, {.to = &value, .from = done, .bytes = size_of<bool>});
    return value;
  }
  void clear(bool* done) const { fill(done, size_of<bool>, 0); }
  void store(index_t* step, index_t value) const { fill(step, size_of<index_t>, value); }

  void fill(void* to, index_t bytes, index_t value) const {
    fill_arguments made{.to = to, .bytes = bytes, .pattern = nullptr, .pattern_bytes = 0, .word = {}};
    for (const std::size_t at : {std::size_t{0}, sizeof value}) std::memcpy(made.word + at, &value, sizeof value);
    device.fill_on_lane(lane, made);
  }
};

}  // namespace

template <std::invocable Work>
void task_runner::timed(task& next, const Work& work) {
  if (next.op->uses_lane) {
    task* const only = &next;
    const timed_step step(hooks_, next.lane, {&only, 1});
    work();
  } else {
    const timed_activity call(hooks_, {.what = activity::host_task, .at = next.at, .of = &next});
    work();
  }
}

template <std::invocable Work>
void task_runner::inspected(const task& next, const Work& work) {
  if (!next.runs_alone) return work();
  const char* when = is_serial_ ? "in " : "in or beside ";
  const std::unique_ptr<hooks::inspection> inspection = hooks_->inspect(next);
  try {
    work();
  } catch (...) {
    await_lane(when, next);  // A fault is the more useful news, and what was queued must not be blamed on the next task
    throw;
  }
  await_lane(when, next);
  inspection->conclude();
}

void task_runner::run_on_worker(task& next) {
  next.op->is_batch ? run_batch(task_batch::of(next)) : static_cast<void>(try_run(next));
  queue_.post({queue_entry::kind::finished, &next});
}

void task_runner::run_batch(task_batch& tasks) {
  for (task* member = tasks.members().front(); member != nullptr; member = tasks.begin_next()) {
    if (try_run(*member) && tasks.is_for_replay && member->op->is_recordable) record(*member);
  }
}

bool task_runner::try_run(task& next) {
  try {
    const body_scope scope(runtime_, next.op->is_housekeeping ? nullptr : &next);
    const must_allocate users_code(false);
    if (!next.op->is_housekeeping) return run(next, nullptr);
    next.body(next.arguments, nullptr);
    return true;
  } catch (...) {
    failures_.fail(next, current_cause());
    return false;
  }
}

// The call has run, so nothing that goes wrong here is a failure.
void task_runner::record(task& call) {
  recording_outcome outcome;
  try {
    index_t scratch_used = 0;
    const body_scope scope(runtime_, &call, false, &scratch_used);
    const must_allocate users_code(false);
    outcome = device_.record_call(call);
  } catch (...) {
    outcome.refusal = current_cause();
  }
  if (hooks_ == nullptr) return;
  if (outcome.has_new_arguments) hooks_->on_remark(call.at, {.what = remark::kind::call_with_new_arguments});
  if (!outcome.refusal.empty())
    hooks_->on_remark(call.at, {.what = remark::kind::unrecorded_call, .reason = outcome.refusal});
}

void task_runner::run_on_submitter(task& next, stream_handle theirs) {
  std::exception_ptr thrown;
  try {
    const body_scope scope(runtime_, &next);
    run(next, theirs);
  } catch (...) {
    thrown = std::current_exception();
    failures_.fail(next, current_cause(), true);
  }
  queue_.post({queue_entry::kind::finished, &next});
  if (thrown) std::rethrow_exception(thrown);
}

void task_runner::copy_now(const site& at, const copy_arguments& copy, memory_kind to, memory_kind from) {
  const timed_activity copying(hooks_,
                               {.what = activity::host_copy, .at = at, .bytes = copy.bytes, .to = to, .from = from});
  copies_.copy_now(copy, to, from);
}

void task_runner::copy_box_now(const site& at, const copy_arguments& copy, const box_layout& layout, memory_kind to,
                               memory_kind from) {
  const timed_activity copying(hooks_,
                               {.what = activity::host_copy, .at = at, .bytes = copy.bytes, .to = to, .from = from});
  visit_planes(copy.to, copy.from, layout, false, [&](const row_copy& rows) { copies_.copy_rows_now(rows, to, from); });
}

bool task_runner::run(task& next, stream_handle theirs) {
  // The CPU's lanes admit a task only when its turn comes, so those before this one may yet fail.
  if (next.runs_alone && !failures_.is_device_lost()) await_lane("before ", next);
  if (next.started_by() != starter::submitter && !failures_.admit(next)) return false;
  if (next.op->is_loop) {
    timed(next, [&] { run_loop(next); });
  } else {
    inspected(next, [&] { timed(next, [&] { start(next, theirs); }); });
  }
  return true;
}

void task_runner::run_loop(task& loop) {
  if (!loop.runs_alone) {
    const annotation range(loop);
    const std::optional<std::string> refusal = device_.try_queue_loop(loop);
    if (!refusal) return;
    if (hooks_ != nullptr) hooks_->on_remark(loop.at, {.what = remark::kind::host_driven_loop, .reason = *refusal});
  }
  loop_cursor cursor(loop_plan::of(loop));
  while (task* member = cursor.next(counters_on_lane{.device = device_, .lane = loop.lane})) {
    member->lane = loop.lane;
    member->runs_alone = loop.runs_alone;
    try {
      if (member->runs_alone) await_lane("before ", *member);
      inspected(*member, [&] { start(*member, nullptr); });
    } catch (...) {
      throw error(describe(*member) + " failed: " + current_cause());
    }
  }
}

void task_runner::start(task& next, stream_handle theirs) {
  const annotation range(next);
  if (!next.op->uses_lane) return next.body(next.arguments, nullptr);
  next.started_by() == starter::submitter ? device_.call_beside_lane(next, theirs) : device_.call_on_lane(next);
}

void task_runner::await_lane(const char* when, const task& next) {
  if (!next.op->uses_lane) return;
  try {
    device_.await_lane(next.lane);
  } catch (const std::exception& cause) {
    failures_.lose_device(std::string("the device failed ") + when + describe(next) + ": " + cause.what());
    throw;
  }
}

}  // namespace sluice::detail
