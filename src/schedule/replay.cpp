// The scheduler's choice to issue a window of tasks as one step.
#include "schedule/scheduler.hpp"

namespace sluice::detail::schedule {

namespace {

cost_model::key key_of_replay(const repeat_finder::window& tagged) {
  return cost_model::key_of(tagged.of->shape->serial(), tagged.weight, false);
}

}  // namespace

bool scheduler::replay_pays(const repeat_finder::window& tagged, bool is_shareable) const {
  if (shuffle_) return true;
  if (tagged.of->shape->has_calls()) return tagged.of->is_worth_a_graph() && calls_gain_in_line(tagged);
  if (tagged.is_round_trip) return true;
  if (!tagged.of->is_worth_a_graph()) return false;
  if (!is_shareable) return true;
  // Where many are ready at once, sharing launches with them is cheaper still.
  std::size_t ready = ready_.size() + 1;
  for (const group& open : std::span(groups_).first(group_count_)) ready += open.tasks.size();
  const pattern& shape = *tagged.of->shape;
  const std::size_t rivals = ready - std::min(ready, shape.width());
  return shape.nodes().size() >= tuning::launches_for_a_replay * (1 + rivals);
}

// The calls of a graph share their lane's handles and scratch, so they run one after another, which long ones that
// could run side by side cannot afford.
bool scheduler::calls_gain_in_line(const repeat_finder::window& tagged) const {
  const pattern& shape = *tagged.of->shape;
  if (shape.width() == 1) return true;
  std::array<duration, back_edges::reach> ends{};
  duration beyond_savings{};
  for (std::size_t n = 0; n < shape.nodes().size(); ++n) {
    const pattern::node& next = shape.nodes()[n];
    for (const std::size_t before : next.follows) ends[n] = std::max(ends[n], ends[before]);
    const task_id member = tagged.members[next.members.front()];
    if (!graph_.is_unstarted(member) || graph_[member].traits.where != executor::call) continue;
    ends[n] += estimate_of(member);
    beyond_savings += estimate_of(member) - tuning::host_time_of_a_call;
  }
  return beyond_savings <= std::ranges::max(ends);
}

duration scheduler::replay_estimate(const repeat_finder::window& tagged) const {
  if (const auto measured = costs_.known(key_of_replay(tagged))) return *measured;
  duration total{};
  for (const pattern::node& launch : tagged.of->shape->nodes()) {
    const task_id last = tagged.members[launch.members.back()];
    if (!graph_.is_unstarted(last)) continue;
    const task_traits& sample = graph_[last].traits;
    const auto count = std::ssize(launch.members);
    const auto alone = costs_.guess(cost_model::key_of(sample.code, sample.work, false));
    const auto shared = costs_.guess(cost_model::key_of(sample.code, count * sample.work, true));
    total += count > 1 && shared ? *shared : (alone ? count * *alone : tuning::lane_budget);
  }
  // Launches that ran side by side were each timed with the others in it.
  const pattern& shape = *tagged.of->shape;
  if (shape.has_calls()) return total;
  const auto side_by_side = std::ssize(shape.nodes()) / (shape.nodes().back().depth + 1);
  return total / std::min<std::ptrdiff_t>(side_by_side, lanes_.size());
}

// NOLINTNEXTLINE(misc-no-recursion): joins nest, and `edges_left` bounds the depth
bool scheduler::is_met(task_id before, const anchor& after, selection& found) {
  if (!graph_.is_unfinished(before) || graph_[before].is_selected) return true;
  task_graph::node& earlier = graph_[before];
  if (earlier.is_join()) {
    for (const task_id member : earlier.predecessors) {
      if (--found.edges_left < 0 || !is_met(member, after, found)) return false;
    }
    selected_joins_.push_back(before);
    return earlier.is_selected = true;
  }
  if (!earlier.is_queued) {
    if (earlier.has_started && earlier.traits.weight != 0) found.loan = earlier.place.lane;
    return false;
  }
  const placement& place = earlier.place;
  const bool is_on_the_way = after.is_far && place.lane == after.place.lane;
  if (!is_on_the_way && lanes_.until(place) >= tuning::lane_budget) return false;
  position& need = found.needs[static_cast<std::size_t>(place.lane)];
  need = std::max(need, place.at);
  return true;
}

// A member is left out if it has started, or if it needs a task that is not queued, or is so far off
// on another lane that the rest should not wait for it.
scheduler::selection scheduler::select_members(const repeat_finder::window& tagged, const anchor& after) {
  selection found;
  selected_.clear();
  for (const task_id id : tagged.members) graph_.fetch(id);
  for (const task_id id : tagged.members) {
    if (!graph_.is_unstarted(id)) continue;
    task_graph::node& task = graph_[id];
    task.is_selected =
        std::ranges::all_of(task.predecessors, [&](task_id before) { return is_met(before, after, found); }) &&
        is_admitted(id, false);
    if (task.is_selected) selected_.push_back(id);
  }
  for (const task_id id : selected_) graph_[id].is_selected = false;
  for (const task_id id : selected_joins_) graph_[id].is_selected = false;
  selected_joins_.clear();
  found.is_whole = selected_.size() >= tagged.unstarted;  // One that was withdrawn has lost its tag
  return found;
}

bool scheduler::try_replay(task_id id, const anchor& after, plan& out) {
  const window_index which = graph_[id].window;
  repeat_finder::window& tagged = (*repeats_)[which];
  repeat& known = *tagged.of;
  const pattern& shape = *known.shape;
  if (!replay_pays(tagged, graph_[id].traits.shareable)) return false;
  if (const auto measured = costs_.known(key_of_replay(tagged)); !shuffle_ && measured > 2 * tuning::longest_replay) {
    costs_.forget(key_of_replay(tagged));
    known.rests = tuning::rests_after_long_replay;
  }
  // A launch that is left out still takes the device a third of the time of a plain one. With calls, each choice of
  // members has its own graph.
  const std::size_t in_the_graph = shape.has_calls() ? tagged.kept : shape.nodes().size();
  const auto is_enough = [&](std::size_t count) { return 2 * count >= in_the_graph; };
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
  const duration estimate = replay_estimate(tagged);
  if (!shuffle_ && !costs_.known(key_of_replay(tagged)) && estimate > tuning::longest_replay) return miss();

  place_groups(out);  // They may hold members, or what members need
  const lane_index lane = choose_lane(after, tuning::long_step);
  if (lane == no_lane) {
    tasks_on(after.place.lane).parked.push_back(id);
    return true;
  }
  // A function that waits may hold the objects that the lane's recordings use.
  if (shape.has_calls() && tasks_on(lane).waiting_borrowers != 0) return miss();
  const selection chosen = select_members(tagged, after);
  // Chains whose loans take turns would otherwise never be ready together.
  if (is_hopeful && shape.has_calls() && chosen.loan != no_lane) {
    ++tagged.misses;
    readmit_later(selected_, id);
    tasks_on(chosen.loan).parked.push_back(id);
    if (!end_of_patience_) end_of_patience_ = now_ + tuning::lane_budget;
    return true;
  }
  if ((is_hopeful && !chosen.is_whole) || !is_enough(selected_.size()) ||
      std::ranges::find(selected_, id) == selected_.end()) {
    readmit_later(selected_, id);
    return miss();
  }
  issue_replay(tagged, chosen.needs, lane, estimate, out);
  return true;
}

void scheduler::issue_replay(const repeat_finder::window& tagged, const frontier& needs, lane_index lane,
                             duration estimate, plan& out) {
  const pattern& shape = *out.patterns.emplace_back(tagged.of->shape);
  lanes_.record_event(lane, out);
  lanes_.follow(lane, needs, out);
  out.commands.push_back({.what = shape.has_calls() ? command::kind::offer : command::kind::replay,
                          .lane = lane,
                          .first_task = out.lane_tasks.size(),
                          .task_count = tagged.members.size(),
                          .shape = &shape});
  auto next = selected_.begin();
  for (const task_id id : tagged.members) {
    const bool is_in = next != selected_.end() && *next == id;
    out.lane_tasks.push_back(is_in ? graph_[*next++].payload : nullptr);
  }
  const cost_model::key key = key_of_replay(tagged);
  ready_.charge(estimate);
  steps_planned_ += tuning::steps_for_a_replay;
  if (shape.has_calls()) {
    tasks_on(lane).offered = {.of = tagged.of, .members = selected_, .key = key, .estimate = estimate};
    lanes_.count_borrowers(lane, 1);
  }
  for (const task_id id : selected_) start(id, lane);  // The window is vacant once all have started
  if (shape.has_calls()) return;
  enqueue(selected_, lane, key, estimate);
  lanes_.record_event(lane, out);
}

void scheduler::offer_taken(lane_index lane) {
  const offer taken = std::move(tasks_on(lane).offered);
  taken.of->declined_offers = std::max(taken.of->declined_offers - tuning::declines_for_a_taken_offer, 0);
  enqueue(taken.members, lane, taken.key, taken.estimate);
  end_loan(lane);
}

void scheduler::offer_declined(lane_index lane) {
  const std::shared_ptr<repeat> known = std::move(tasks_on(lane).offered.of);
  if (++known->declined_offers < tuning::most_declined_offers) return;
  known->declined_offers = 0;
  known->rests = tuning::rests_after_declined_offers;
}

}  // namespace sluice::detail::schedule
