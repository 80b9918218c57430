#include "schedule/scheduler.hpp"

namespace sluice::detail::schedule {

scheduler::scheduler(int lanes, std::optional<std::uint32_t> shuffle_seed, bool replays)
    : lanes_(lanes), on_lane_(static_cast<std::size_t>(lanes)) {
  if (shuffle_seed) shuffle_.emplace(*shuffle_seed);
  if (replays) repeats_ = std::make_unique<repeat_finder>(shuffle_seed.has_value());
}

task_id scheduler::begin(const task_traits& traits, void* payload) {
  ready_.count_pending(traits.source, 1);
  return graph_.add(traits, payload);
}

void scheduler::finish(task_id id) {
  ready_.count_pending(graph_[id].traits.source, -1);
  graph_.finish(id);
}

void* scheduler::oldest_on(lane_index lane) const {
  return graph_[on_lane_[static_cast<std::size_t>(lane)].queued.front()].payload;
}

void scheduler::queued_on_loan(task_id id, lane_index lane) {
  const task_traits& traits = graph_[id].traits;
  const cost_model::key key = cost_model::key_of(traits.code, traits.work, false);
  enqueue({&id, 1}, lane, key, costs_.estimate(key));
}

void scheduler::end_loan(lane_index lane) {
  lanes_.count_borrowers(lane, -1);
  unpark(lane);
}

void scheduler::lane_reached(lane_index lane, position at, std::vector<void*>& ended) {
  if (at <= lanes_.done(lane)) return;
  // What this lane waited for is done too. Ending it now keeps a task from outliving its successor.
  const frontier reached = lanes_.implied_by(lane, at);
  for (lane_index each = 0; each < lanes_.size(); ++each) {
    const position done = reached[static_cast<std::size_t>(each)];
    if (done <= lanes_.done(each)) continue;
    lanes_.advance(each, done, now_, costs_);
    for (auto& queued = tasks_on(each).queued; !queued.empty() && graph_[queued.front()].place.at <= done;) {
      ended.push_back(graph_[queued.front()].payload);
      finish(queued.front());
      queued.pop_front();
    }
    unpark(each);
  }
}

void scheduler::unpark(lane_index lane) {
  for (const task_id id : tasks_on(lane).parked) {
    if (graph_.is_unstarted(id)) ready_.push(id, graph_[id].traits.source);
  }
  tasks_on(lane).parked.clear();
}

std::optional<duration> scheduler::deadline() const {
  const std::optional<duration> held = repeats_ ? repeats_->deadline() : std::nullopt;
  return held && end_of_patience_ ? std::min(held, end_of_patience_) : (held ? held : end_of_patience_);
}

void scheduler::make_plan(plan& out) {
  if (end_of_patience_ && now_ >= *end_of_patience_) {
    end_of_patience_.reset();
    for (lane_index lane = 0; lane < lanes_.size(); ++lane) unpark(lane);
  }
  if (repeats_) repeats_->release_overdue(graph_, now_);
  steps_planned_ = 0;
  sort_released(out);
  for (bool more = true; more && !ready_.empty();) {
    more = plan_wave(out);
    place_groups(out);
    sort_released(out);
  }
  for (lane_index lane = 0; lane < lanes_.size(); ++lane) lanes_.record_event(lane, out);
}

void scheduler::readmit_later(std::span<const task_id> tasks, task_id but) const {
  if (admission_ == nullptr) return;
  for (const task_id id : tasks) {
    if (id != but) admission_->withdraw(graph_[id].payload);
  }
}

void scheduler::sort_released(plan& out) {
  for (const task_id id : graph_.released()) {
    const task_graph::node& task = graph_[id];
    if (task.has_started) continue;
    if (task.traits.where != executor::host) {
      ready_.push(id, task.traits.source);
    } else if (is_admitted(id, true)) {
      out.host_tasks.push_back(task.payload);
      graph_[id].has_started = true;
    }
  }
  graph_.released().clear();
}

// The tasks that are ready together depend on none of each other, so any of them may share a launch.
// Their successors make up the next wave.
bool scheduler::plan_wave(plan& out) {
  bool room = has_room();
  while (!ready_.empty()) {
    if (steps_planned_ >= tuning::steps_per_plan) return false;
    if (shuffle_) ready_.shuffle((*shuffle_)());
    const task_id id = ready_.front();
    if (const auto later = ready_.behind_front(2 * look_ahead)) graph_.fetch(*later);
    if (const auto soon = ready_.behind_front(look_ahead)) graph_.fetch_neighbours(*soon);
    // A task that was withdrawn may be in line twice.
    if (!graph_.is_unstarted(id) || graph_[id].is_selected) {
      ready_.pop();
      continue;
    }
    const anchor after = anchor_of(id);
    // The task keeps its turn, and so no lane is topped up ahead of it.
    if (!after.is_far && !room) return false;
    ready_.pop();
    if (!is_admitted(id, true)) continue;

    const int planned = steps_planned_;
    if (graph_[id].window == no_window || !try_replay(id, after, out)) plan_task(id, after, out);
    if (steps_planned_ != planned) room = has_room();
    if (ready_.is_last_line_owed()) break;  // Its next task may be in the next wave
  }
  return true;
}

void scheduler::plan_task(task_id id, const anchor& after, plan& out) {
  const task_traits& traits = graph_[id].traits;
  if (traits.shareable) {
    // Its time alone says nothing of its time in a shared launch. A full one counts as filling a lane.
    ready_.charge(tuning::lane_budget * std::min(traits.work, tuning::work_per_launch) / tuning::work_per_launch);
    return join_group(id, after, out);
  }
  const duration estimate = estimate_of(id);
  ready_.charge(estimate);
  // The groups were let in while there was room, and this task may take the last of it.
  if (estimate >= tuning::long_step || borrows_lane(traits.where)) place_groups(out);
  place({&id, 1}, traits.work, after, out);
}

bool scheduler::has_room() const {
  const lane_index lane = lanes_.emptiest();
  return lane != no_lane && lanes_.backlog(lane) < tuning::lane_budget;
}

scheduler::anchor scheduler::anchor_of(task_id id) const {
  anchor last;
  duration longest = duration::min();
  graph_.visit_placements_before(id, [&](const placement& place) {
    if (lanes_.until(place) <= longest) return;
    longest = lanes_.until(place);
    last = {.place = place, .is_far = longest >= tuning::long_step};
  });
  return last;
}

frontier scheduler::needs_of(std::span<const task_id> tasks) const {
  frontier needs{};
  for (const task_id id : tasks) {
    graph_.visit_placements_before(id, [&](const placement& place) {
      position& need = needs[static_cast<std::size_t>(place.lane)];
      need = std::max(need, place.at);
    });
  }
  return needs;
}

void scheduler::join_group(task_id id, const anchor& after, plan& out) {
  const task_traits& traits = graph_[id].traits;
  graph_[id].is_selected = true;
  // Sharing a launch must not put a task behind a long step that it does not need.
  const auto fits = [&](const group& open) {
    return open.code == traits.code && open.after.is_far == after.is_far &&
           (!after.is_far ||
            (open.after.place.lane == after.place.lane && open.after.place.last_long == after.place.last_long)) &&
           open.tasks.size() < tuning::tasks_per_launch && open.work + traits.work <= tuning::work_per_launch;
  };
  const std::span open = std::span(groups_).first(group_count_);
  const auto found = std::find_if(open.begin(), open.end(), fits);
  if (found == open.end()) {
    if (group_count_ == groups_.size()) place_groups(out);
    group& fresh = groups_[group_count_++];
    fresh.code = traits.code;
    fresh.after = after;
    fresh.work = traits.work;
    fresh.tasks.assign(1, id);
    return;
  }
  const placement& held = found->after.place;
  if (held.lane == no_lane || (held.lane == after.place.lane && held.at < after.place.at)) found->after = after;
  found->work += traits.work;
  found->tasks.push_back(id);
}

void scheduler::place_groups(plan& out) {
  for (const group& open : std::span(groups_).first(group_count_)) {
    for (const task_id id : open.tasks) graph_[id].is_selected = false;
    place(open.tasks, open.work, open.after, out);
  }
  group_count_ = 0;
}

lane_index scheduler::choose_lane(const anchor& after, std::optional<duration> time) {
  const bool is_long = time.value_or(tuning::lane_budget) >= tuning::long_step;
  if (shuffle_) {
    const auto lane = static_cast<lane_index>((*shuffle_)() % static_cast<unsigned>(lanes_.size()));
    if (!lanes_.is_lent(lane)) return lane;
  }
  if (const lane_index home = after.place.lane; home != no_lane && !lanes_.is_lent(home)) {
    // Staying behind the predecessor saves an event, unless what came in between takes long.
    const bool is_close =
        is_long ? lanes_.behind(after.place) < tuning::long_step : !lanes_.has_long_step_behind(after.place);
    // One step may always queue behind a running one, so that a chain of long steps has no gaps. While a newcomer
    // would find an idle lane a few more may, as steps that have not been timed yet may be short.
    const position queued = lanes_.tail(home) - lanes_.done(home);
    const bool fits = lanes_.backlog(home) < tuning::lane_budget || queued < 2 ||
                      (!time && queued < tuning::untimed_steps_on_a_lane && !lanes_.is_busy(lanes_.emptiest()));
    if (is_close && fits) return home;
  }
  return after.is_far ? no_lane : lanes_.emptiest();
}

void scheduler::place(std::span<const task_id> tasks, std::int64_t work, const anchor& after, plan& out) {
  const task_traits& traits = graph_[tasks.front()].traits;
  const cost_model::key key = cost_model::key_of(traits.code, work, tasks.size() > 1);
  const bool lends = borrows_lane(traits.where);
  const std::optional<duration> guess = costs_.guess(key);
  const duration estimate = guess.value_or(tuning::lane_budget);
  const bool is_long = estimate >= tuning::long_step;
  const lane_index lane = choose_lane(after, guess);
  if (lane == no_lane) {
    auto& parked = tasks_on(after.place.lane).parked;
    parked.insert(parked.end(), tasks.begin(), tasks.end());
    return;
  }

  // An event on each side of a long step lets its neighbours end, and be waited for, without it.
  // One within a lane's budget lets the lane be topped up before it runs dry.
  if (is_long || lends || lanes_.since_event(lane) >= tuning::lane_budget / 2) lanes_.record_event(lane, out);
  lanes_.follow(lane, needs_of(tasks), out);
  if (traits.where == executor::call && !is_long) tasks = batch_from(tasks.front(), lane);
  out.commands.push_back({.what = lends ? command::kind::lend : command::kind::run,
                          .lane = lane,
                          .first_task = out.lane_tasks.size(),
                          .task_count = tasks.size()});
  for (const task_id id : tasks) {
    out.lane_tasks.push_back(graph_[id].payload);
    start(id, lane);
  }
  steps_planned_ += traits.weight != 0 && tasks.size() == 1 ? 1 : 2;
  if (lends) {
    lanes_.count_borrowers(lane, 1);
    return;
  }
  enqueue(tasks, lane, key, estimate);
  if (is_long) lanes_.record_event(lane, out);
}

void scheduler::start(task_id id, lane_index lane) {
  task_graph::node& task = graph_[id];
  task.place.lane = lane;
  task.has_started = true;
  if (task.window != no_window) repeats_->untag(task);
}

void scheduler::enqueue(std::span<const task_id> tasks, lane_index lane, cost_model::key key, duration estimate) {
  const placement place = lanes_.push(lane, key, estimate, now_);
  for (const task_id id : tasks) {
    graph_.queued(id, place);
    tasks_on(lane).queued.push_back(id);
  }
}

}  // namespace sluice::detail::schedule
