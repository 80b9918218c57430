#include "engine/plan_executor.hpp"

#include "task/timing.hpp"

namespace sluice::detail {

plan_executor::plan_executor(backend& device, const schedule::scheduler& scheduler, failure_tracker& failures,
                             submission_queue& queue, hooks* diagnostics, const runtime_options& options)
    : device_(device),
      scheduler_(scheduler),
      failures_(failures),
      queue_(queue),
      hooks_(diagnostics),
      is_serial_(options.check),
      gathers_steps_(options.replay && diagnostics == nullptr),
      is_polled_(device.traits().is_polled),
      in_turn_(static_cast<std::size_t>(scheduler.lanes().size())) {
  device_.start(*this);
  if (gathers_steps_) device_.allow_chains();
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
  if (step.what == kind::run && step.task_count == 1 && gathers_steps_) {
    auto* only = static_cast<task*>(plan.tasks_of(step).front());
    prefetch_to_read(only, sizeof(task));
    return in_turn_[static_cast<std::size_t>(step.lane)].push_back(only);
  }
  flush(step.lane);
  switch (step.what) {
    case kind::run:
      return run(plan, step);
    case kind::replay:
      try_replay(plan, step);
      return;
    case kind::offer:
      return;
    case kind::lend: {
      const task& call = *static_cast<task*>(plan.tasks_of(step).front());
      if (is_serial_) last_lent_ = describe(call);
      if (step.task_count == 1) count_lent(call);
      return;
    }
    case kind::record:
      return call_device(step.lane, [&] { device_.record_event(step.lane, step.at); });
    case kind::wait:
      ++totals_.lane_waits;
      return call_device(step.other, [&] { device_.wait(step.lane, step.other, step.at); });
  }
}

void plan_executor::flush(schedule::lane_index lane) {
  std::vector<task*>& tasks = in_turn_[static_cast<std::size_t>(lane)];
  if (tasks.empty()) return;
  call_device(lane, [&] { totals_.launches += device_.run_in_turn(lane, tasks); });
  tasks.clear();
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

bool plan_executor::try_replay(const schedule::plan& plan, const schedule::command& step) {
  gather(plan.tasks_of(step));
  const index_t count = std::ssize(step_) - std::ranges::count(step_, nullptr);
  bool was_replayed = false;
  call_device(step.lane, [&] {
    timed_step timing(hooks_, step.lane, step_);
    was_replayed = device_.try_replay(step.lane, *step.shape, step_);
    timing.count_as(was_replayed ? activity::replay : activity::launch);
    if (was_replayed) return;
    if (step.what == schedule::command::kind::offer) return timing.forget();
    std::vector<task*> members = step_;
    std::erase(members, nullptr);
    totals_.launches += device_.run_in_turn(step.lane, members);
  });
  if (!was_replayed) return false;
  ++totals_.launches;
  ++totals_.replays;
  totals_.replayed_tasks += count;
  return true;
}

bool plan_executor::is_being_captured(schedule::lane_index lane) {
  bool is_captured = false;
  call_device(lane, [&] { is_captured = device_.is_being_captured(lane); });
  return is_captured;
}

bool plan_executor::try_queue_known_loop(task& loop) {
  bool was_queued = false;
  call_device(loop.lane, [&] { was_queued = device_.try_queue_known_loop(loop); });
  return was_queued;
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
