// The scheduler's choice of tasks for one worker to queue in a row.
#include "schedule/scheduler.hpp"

namespace sluice::detail::schedule {

// The chain ends where it forks, or where the host waits for it, so that a batch holds back nothing that could run.
std::optional<task_id> scheduler::only_successor(task_id last) const {
  const auto is_in_batch = [this](task_id id) { return graph_.is_unfinished(id) && graph_[id].is_selected; };
  if (graph_[last].held_back.size() > tuning::edges_of_a_link) return std::nullopt;
  std::optional<task_id> found;
  for (const std::uint32_t slot : graph_[last].held_back) {
    const task_graph::node& next = graph_[graph_.task_in(slot)];
    if (next.is_join()) continue;
    if (next.traits.where == executor::host || next.predecessors.size() > tuning::edges_of_a_link) return std::nullopt;
    if (std::ranges::count_if(next.predecessors, is_in_batch) != next.unmet) continue;
    if (found) return std::nullopt;
    found = graph_.task_in(slot);
  }
  return found;
}

bool scheduler::may_join_batch(task_id next, task_id first, lane_index lane) const {
  const task_graph::node& task = graph_[next];
  const bool is_launch = task.traits.where == executor::device && task.traits.weight != 0;
  const auto needs_no_wait = [&](task_id id) {
    if (!graph_.is_unfinished(id)) return true;
    return graph_[id].is_selected || (!graph_[id].is_join() && graph_[id].place.lane == lane);
  };
  return (is_launch || task.traits.where == executor::call) && !task.traits.is_awaited && !task.has_started &&
         (task.window == no_window || task.window == graph_[first].window) && estimate_of(next) < tuning::long_step &&
         std::ranges::all_of(task.predecessors, needs_no_wait);
}

// It ends in a call. Launches after that, and any run of them that could be a graph, are better left to the dispatcher.
std::span<const task_id> scheduler::batch_from(task_id first, lane_index lane) {
  selected_.assign(1, first);
  // Its window waits for another chain to catch up, and could never be replayed if this one ran ahead.
  if (const window_index tag = graph_[first].window; tag != no_window && (*repeats_)[tag].misses != 0) return selected_;
  graph_[first].is_selected = true;
  std::size_t kept = 1;
  duration total{};
  while (selected_.size() < std::min(tuning::longest_batch, kept + tuning::fewest_nodes) &&
         total < tuning::lane_budget) {
    const std::optional<task_id> next = only_successor(selected_.back());
    if (!next || !may_join_batch(*next, first, lane) || !is_admitted(*next, false)) break;
    selected_.push_back(*next);
    graph_[*next].is_selected = true;
    total += estimate_of(*next);
    if (graph_[*next].traits.where == executor::call) kept = selected_.size();
  }
  for (const task_id id : selected_) graph_[id].is_selected = false;
  readmit_later(std::span(selected_).subspan(kept), first);
  for (const task_id id : std::span(selected_).first(kept).subspan(1)) ready_.charge(estimate_of(id));
  return std::span(selected_).first(kept);
}

}  // namespace sluice::detail::schedule
