#include "schedule/task_graph.hpp"

#include <unordered_set>

namespace sluice::detail::schedule {

task_id task_graph::add(const task_traits& traits, void* payload) {
  if (vacant_.empty()) {
    vacant_.push_back(static_cast<std::uint32_t>(nodes_.size()));
    nodes_.emplace_back();
  }
  const std::uint32_t slot = vacant_.back();
  vacant_.pop_back();
  if (vacant_.size() >= look_ahead) fetch(vacant_[vacant_.size() - look_ahead]);
  node& made = nodes_[slot];
  made.payload = payload;
  made.traits = traits;
  made.unmet = 1;
  made.has_started = false;
  made.place.lane = no_lane;
  made.awaited = {};
  return {.slot = slot, .generation = made.generation};
}

void task_graph::add_edge(task_id before, task_id after) {
  if (before == after || !is_unfinished(before)) return;
  node& first = nodes_[before.slot];
  node& second = nodes_[after.slot];
  if (first.last_successor == after) return;
  first.last_successor = after;
  second.predecessors.push_back(before);
  if (first.place.lane != no_lane && second.traits.where != executor::host) return;
  first.held_back.push_back(after.slot);
  ++second.unmet;
}

void task_graph::seal(task_id id) { meet_edge(id.slot); }

void task_graph::meet_edge(std::uint32_t slot) {
  node& next = nodes_[slot];
  if (--next.unmet == 0 && !next.has_started) released_.push_back({.slot = slot, .generation = next.generation});
}

void task_graph::queued(task_id id, const placement& place) {
  nodes_[id.slot].place = place;
  nodes_[id.slot].held_back.erase_if([this](std::uint32_t next) {
    if (nodes_[next].traits.where == executor::host) return false;
    meet_edge(next);
    return true;
  });
}

void task_graph::finish(task_id id) {
  node& done = nodes_[id.slot];
  for (const std::uint32_t next : done.held_back) meet_edge(next);
  done.held_back.clear();
  done.predecessors.clear();
  done.last_successor = {};
  if (++done.generation == 0) done.generation = 1;  // Generation 0 names no task
  vacant_.push_back(id.slot);
}

void task_graph::fetch_neighbours(task_id id) const {
  const node& task = nodes_[id.slot];
  if (!task.predecessors.empty()) fetch(*task.predecessors.begin());
  if (!task.held_back.empty()) fetch(*task.held_back.begin());
}

std::vector<task_id> task_graph::ancestry(task_id id) const {
  std::vector<task_id> found;
  std::unordered_set<std::uint32_t> seen;
  for (std::vector<task_id> open{id}; !open.empty();) {
    const task_id next = open.back();
    open.pop_back();
    if (!is_unfinished(next) || !seen.insert(next.slot).second) continue;
    found.push_back(next);
    const node& step = nodes_[next.slot];
    open.insert(open.end(), step.predecessors.begin(), step.predecessors.end());
    open.push_back(step.awaited);
  }
  return found;
}

bool task_graph::depends_on(task_id id, task_id other) const {
  const std::vector<task_id> all = ancestry(id);
  return std::find(all.begin(), all.end(), other) != all.end();
}

}  // namespace sluice::detail::schedule
