#include "engine/plan_executor.hpp"

#include "task/timing.hpp"

namespace sluice::detail {

plan_executor::plan_executor(backend& device, const schedule::scheduler& scheduler, failure_tracker& failures,
                             submission_queue& queue, hooks* diagnostics, bool is_serial)
    : device_(device),
      scheduler_(scheduler),
      failures_(failures),
      queue_(queue),
      hooks_(diagnostics),
      is_serial_(is_serial),
      is_polled_(device.traits().is_polled) {
  device_.start(*this);
}

template <std::invocable Call>
void plan_executor::call_device(schedule::lane_index lane, const Call& call) {
  if (is_lost_) return;
  try {
    call();
  } catch (const std::exception& cause) {
    std::string text = std::string("the device failed: ") + cause.what();
    if (is_serial_ && scheduler_.lanes().is_lent(lane)) {
      text = "the device failed in " + last_lent_ + ": " + cause.what();
    } else if (scheduler_.lanes().is_busy(lane)) {
      text += "; among the tasks in flight was " + describe(*static_cast<task*>(scheduler_.oldest_on(lane)));
    }
    lose_device(std::move(text));
  }
}

void plan_executor::carry_out(const schedule::plan& plan, const schedule::command& step) {
  using kind = schedule::command::kind;
  switch (step.what) {
    case kind::run:
      return run(plan, step);
    case kind::replay:
      return replay(plan, step);
    case kind::lend: {
      const task& call = *static_cast<task*>(plan.tasks_of(step).front());
      if (is_serial_) last_lent_ = describe(call);
      if (call.op->started_by == starter::dispatcher) ++totals_.launches;
      return;
    }
    case kind::record:
      return call_device(step.lane, [&] { device_.record_event(step.lane, step.at); });
    case kind::wait:
      ++totals_.lane_waits;
      return call_device(step.other, [&] { device_.wait(step.lane, step.other, step.at); });
  }
}

void plan_executor::gather(std::span<void* const> tasks) {
  step_.clear();
  for (void* each : tasks) step_.push_back(static_cast<task*>(each));
}

void plan_executor::run(const schedule::plan& plan, const schedule::command& step) {
  gather(plan.tasks_of(step));
  // The next step's task arrives during this launch.
  if (const std::size_t after = step.first_task + step.task_count; after < plan.lane_tasks.size()) {
    if (const void* next = plan.lane_tasks[after]) prefetch_to_read(next, sizeof(task));
  }
  ++totals_.launches;
  if (step_.size() > 1) totals_.coalesced_tasks += std::ssize(step_);
  call_device(step.lane, [&] {
    const timed_step timing(hooks_, step.lane, step_);
    device_.run(step.lane, step_);
  });
}

void plan_executor::replay(const schedule::plan& plan, const schedule::command& step) {
  gather(plan.tasks_of(step));
  const index_t count = std::ssize(step_) - std::ranges::count(step_, nullptr);
  bool was_replayed = false;
  call_device(step.lane, [&] {
    timed_step timing(hooks_, step.lane, step_);
    was_replayed = device_.replay(step.lane, *step.shape, step_);
    timing.count_as(was_replayed ? activity::replay : activity::launch);
  });
  totals_.launches += was_replayed ? 1 : count;
  totals_.replays += was_replayed ? 1 : 0;
  totals_.replayed_tasks += was_replayed ? count : 0;
}

schedule::position plan_executor::reached(schedule::lane_index lane) {
  schedule::position passed = 0;
  call_device(lane, [&] { passed = device_.reached(lane); });
  return is_lost_ ? scheduler_.lanes().last_event(lane) : passed;
}

void plan_executor::lose_device(std::string cause) {
  if (std::exchange(is_lost_, true)) return;
  failures_.lose_device(std::move(cause));
  device_.settle();
}

runtime_stats plan_executor::totals() const {
  runtime_stats made = totals_;
  device_.count(made);
  return made;
}

}  // namespace sluice::detail
