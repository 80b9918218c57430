#include "schedule/task_graph.hpp"

#include <unordered_set>

#include "schedule/tuning.hpp"

namespace sluice::detail::schedule {

namespace {

bool awaits_finish(const task_graph::node& successor) {
  return successor.traits.where == executor::host || (successor.is_join() && successor.is_queued);
}

}  // namespace

task_graph::task_graph() : nodes_(tuning::first_slots) {
  for (std::uint32_t slot = tuning::first_slots; slot-- > 0;) vacant_.push_back(slot);
}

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
  made.has_started = made.is_queued = false;
  return {.slot = slot, .generation = made.generation};
}

task_id task_graph::add_join(std::span<const task_id> members) {
  const task_id made = new_joins_.emplace_back(add({.where = executor::none}, nullptr));
  ++joins_;
  nodes_[made.slot].predecessors.reserve(static_cast<std::uint32_t>(members.size()));
  for (const task_id each : members) add_edge(each, made);
  return made;
}

void task_graph::add_edge(task_id before, task_id after) {
  if (before == after || !is_unfinished(before)) return;
  node& first = nodes_[before.slot];
  node& second = nodes_[after.slot];
  if (first.last_successor == after) return;
  first.last_successor = after;
  second.predecessors.push_back(before);
  if (first.is_queued && !awaits_finish(second)) return;
  first.held_back.push_back(after.slot);
  ++second.unmet;
}

void task_graph::seal(task_id id) {
  for (const task_id each : new_joins_) meet_edge(each.slot);
  new_joins_.clear();
  meet_edge(id.slot);
  if (!met_joins_.empty()) advance_joins();
}

void task_graph::meet_edge(std::uint32_t slot) {
  node& next = nodes_[slot];
  if (--next.unmet != 0 || next.has_started) return;
  if (next.is_join()) {
    met_joins_.push_back(slot);
  } else {
    released_.push_back({.slot = slot, .generation = next.generation});
  }
}

void task_graph::queued(task_id id, const placement& place) {
  nodes_[id.slot].place = place;
  note_queued(nodes_[id.slot]);
  if (!met_joins_.empty()) advance_joins();
}

void task_graph::note_queued(node& task) {
  task.is_queued = true;
  task.held_back.erase_if([this](std::uint32_t next) {
    if (awaits_finish(nodes_[next])) return false;
    meet_edge(next);
    return true;
  });
}

void task_graph::finish(task_id id) {
  remove(id.slot);
  if (!met_joins_.empty()) advance_joins();
}

void task_graph::remove(std::uint32_t slot) {
  node& done = nodes_[slot];
  for (const std::uint32_t next : done.held_back) meet_edge(next);
  done.held_back.clear();
  done.predecessors.clear();
  done.payload = nullptr;
  done.last_successor = {};
  if (++done.generation == 0) done.generation = 1;  // Generation 0 names no task
  vacant_.push_back(slot);
}

// Joins can form a chain as long as the program, so this does not recurse.
void task_graph::advance_joins() {
  while (!met_joins_.empty()) {
    const std::uint32_t slot = met_joins_.back();
    met_joins_.pop_back();
    if (!nodes_[slot].is_queued) queue_join(slot);
    if (nodes_[slot].unmet != 0) continue;
    remove(slot);
    --joins_;
  }
}

// A lane ends its steps in order, so the last member on each stands for the others there.
void task_graph::queue_join(std::uint32_t slot) {
  small_vector<task_id, most_lanes> last;
  const auto keep_if_last = [&](task_id id) {
    if (!is_unfinished(id)) return;
    const placement& place = nodes_[id.slot].place;
    task_id* rival = std::ranges::find(last, place.lane, [this](task_id each) { return nodes_[each.slot].place.lane; });
    if (rival == last.end()) {
      last.push_back(id);
    } else if (nodes_[rival->slot].place.at < place.at) {
      *rival = id;
    }
  };
  node& join = nodes_[slot];
  for (const task_id before : join.predecessors) {
    if (!is_unfinished(before)) continue;
    if (nodes_[before.slot].is_join()) {
      std::ranges::for_each(nodes_[before.slot].predecessors, keep_if_last);
    } else {
      keep_if_last(before);
    }
  }
  join.predecessors.clear();
  for (const task_id each : last) {
    join.predecessors.push_back(each);
    nodes_[each.slot].held_back.push_back(slot);
  }
  join.unmet = last.size();
  note_queued(join);
}

void task_graph::fetch_neighbours(task_id id) const {
  const node& task = nodes_[id.slot];
  if (!task.predecessors.empty()) fetch(*task.predecessors.begin());
  if (!task.held_back.empty()) fetch(*task.held_back.begin());
}

std::vector<task_id> task_graph::ancestry(task_id id) const {
  task_id_set seen;
  return ancestry(id, seen);
}

std::vector<task_id> task_graph::ancestry(task_id id, task_id_set& seen) const {
  std::vector<task_id> found;
  for (std::vector<task_id> open{id}; !open.empty();) {
    const task_id next = open.back();
    open.pop_back();
    if (!is_unfinished(next) || !seen.insert(next).second) continue;
    const node& step = nodes_[next.slot];
    if (next != id && !step.is_join()) found.push_back(next);
    open.insert(open.end(), step.predecessors.begin(), step.predecessors.end());
  }
  return found;
}

std::vector<void*> task_graph::payloads() const {
  std::vector<void*> all;
  for (const node& each : nodes_) {
    if (each.payload != nullptr) all.push_back(each.payload);
  }
  return all;
}

}  // namespace sluice::detail::schedule
