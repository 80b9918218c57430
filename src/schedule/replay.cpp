// The scheduler's choice to issue a stretch of tasks as one step.
#include "schedule/scheduler.hpp"

namespace sluice::detail::schedule {

namespace {

cost_model::key key_of_replay(const pattern& shape) { return cost_model::key_of(shape.serial(), 0, false); }

}  // namespace

bool scheduler::replay_pays(const repeat_finder::repeat& known, bool is_shareable) const {
  if (shuffle_) return true;
  const std::size_t nodes = known.shape->nodes().size();
  if (known.sightings < tuning::sightings_to_build + tuning::build_overhead_nodes / nodes) return false;
  if (!is_shareable) return true;
  // Where many are ready at once, sharing launches with them is cheaper still.
  std::size_t ready = ready_.size() + 1;
  for (const group& open : std::span(groups_).first(group_count_)) ready += open.tasks.size();
  const std::size_t rivals = ready - std::min(ready, known.shape->width());
  return nodes >= tuning::launches_for_a_replay * (1 + rivals);
}

duration scheduler::replay_estimate(const pattern& shape) const {
  if (const auto measured = costs_.known(key_of_replay(shape))) return *measured;
  duration total{};
  for (const pattern::node& launch : shape.nodes()) {
    const member_shape& first = shape.members()[launch.members.front()];
    const auto count = std::ssize(launch.members);
    const auto alone = costs_.known(cost_model::key_of(first.code, first.work, false));
    const auto shared = costs_.known(cost_model::key_of(first.code, count * first.work, true));
    total += count > 1 && shared ? *shared : (alone ? count * *alone : tuning::lane_budget);
  }
  return total;
}

// A member is left out if it has started, or if it needs a task that is not queued, or is so far off
// on another lane that the rest should not wait for it.
scheduler::selection scheduler::select_members(const repeat_finder::stretch& tagged, const anchor& after) {
  selection found;
  const auto is_met = [&](task_id before) {
    if (!graph_.is_unfinished(before) || graph_[before].is_selected) return true;
    const placement& place = graph_[before].place;
    if (place.lane == no_lane) return false;
    const bool is_on_the_way = after.is_far && place.lane == after.place.lane;
    if (!is_on_the_way && lanes_.until(place) >= tuning::lane_budget) return false;
    position& need = found.needs[static_cast<std::size_t>(place.lane)];
    need = std::max(need, place.at);
    return true;
  };
  selected_.clear();
  for (const task_id id : tagged.members) {
    if (!graph_.is_unstarted(id)) continue;
    task_graph::node& task = graph_[id];
    task.is_selected = std::all_of(task.predecessors.begin(), task.predecessors.end(), is_met);
    if (task.is_selected) selected_.push_back(id);
  }
  for (const task_id id : selected_) graph_[id].is_selected = false;
  found.is_whole = selected_.size() == tagged.unstarted;
  return found;
}

bool scheduler::try_replay(task_id id, const anchor& after, plan& out) {
  const stretch_index which = graph_[id].stretch;
  repeat_finder::stretch& tagged = (*repeats_)[which];
  repeat_finder::repeat& known = *tagged.of;
  const pattern& shape = *known.shape;
  if (!replay_pays(known, graph_[id].traits.shareable)) return false;
  if (const auto measured = costs_.known(key_of_replay(shape)); !shuffle_ && measured > 2 * tuning::longest_replay) {
    costs_.forget(key_of_replay(shape));
    known.rests = tuning::rests_after_long_replay;
  }
  // A launch that is left out still takes the device a third of the time of a plain one.
  const auto is_enough = [&](std::size_t count) { return 2 * count >= shape.nodes().size(); };
  if (known.rests > 0 || !is_enough(tagged.unstarted)) {
    known.rests = std::max(known.rests - 1, 0);
    repeats_->untag_all(graph_, which);
    return false;
  }
  const auto miss = [&] {
    ++tagged.misses;
    return false;
  };
  // What holds members back is usually queued after a launch or two. If not, looking each time would cost too much.
  const bool is_hopeful = tagged.misses < tuning::misses_between_tries;
  if (!is_hopeful && tagged.misses % tuning::misses_between_tries != 0) return miss();
  const duration estimate = replay_estimate(shape);
  if (!shuffle_ && !costs_.known(key_of_replay(shape)) && estimate > tuning::longest_replay) return miss();

  place_groups(out);  // They may hold members, or what members need
  const lane_index lane = choose_lane(after, true);
  if (lane == no_lane) {
    tasks_on(after.place.lane).parked.push_back(id);
    return true;
  }
  const selection chosen = select_members(tagged, after);
  if ((is_hopeful && !chosen.is_whole) || !is_enough(selected_.size())) return miss();
  if (std::ranges::find(selected_, id) == selected_.end()) return miss();
  issue_replay(tagged, chosen.needs, lane, estimate, out);
  return true;
}

void scheduler::issue_replay(const repeat_finder::stretch& tagged, const frontier& needs, lane_index lane,
                             duration estimate, plan& out) {
  const pattern& shape = *out.patterns.emplace_back(tagged.of->shape);
  lanes_.mark(lane, out);
  lanes_.follow(lane, needs, out);
  out.commands.push_back({.what = command::kind::replay,
                          .lane = lane,
                          .first_task = out.lane_tasks.size(),
                          .task_count = tagged.members.size(),
                          .shape = &shape});
  auto next = selected_.begin();
  for (const task_id id : tagged.members) {
    const bool is_in = next != selected_.end() && *next == id;
    out.lane_tasks.push_back(is_in ? graph_[*next++].payload : nullptr);
  }
  for (const task_id id : selected_) start(id);
  enqueue(selected_, lane, key_of_replay(shape), estimate);
  lanes_.mark(lane, out);
  ready_.charge(estimate);
  steps_planned_ += tuning::steps_for_a_replay;
}

}  // namespace sluice::detail::schedule
