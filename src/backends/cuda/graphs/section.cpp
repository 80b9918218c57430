#include "backends/cuda/graphs/section.hpp"

#include <cstring>
#include <ranges>

#include "backends/cuda/tuning.hpp"

namespace sluice::detail::cuda {

namespace {

using schedule::pattern;

task* sample_of(const pattern::node& next, std::span<task* const> tasks) {
  const auto found = std::ranges::find_if(next.members, [&](std::size_t i) { return tasks[i] != nullptr; });
  return found != next.members.end() ? tasks[*found] : nullptr;
}

bool has_brief_items(const task& sample) { return sample.code->has_brief_items || sample.op->items_are_bytes; }

bool is_alone(const pattern& shape, const pattern::node& next) {
  return std::ranges::count(shape.nodes(), next.depth, &pattern::node::depth) == 1;
}

// A kernel on a branch does not start early, so each of its blocks would wait for its row. A large one is patched
// instead. So is one whose blocks each have their own long work: a row takes registers, and fewer blocks would fit.
bool reads_table(const pattern& shape, const pattern::node& next, const task& sample) {
  if (!shape.members()[next.members.front()].mergeable) return false;
  if (next.members.size() > 1) return true;
  if (!has_brief_items(sample)) return sample.is_shareable;
  return is_alone(shape, next) || sample.threads() <= tuning::mergeable_threads / 4;
}

void follow_too(cursor& place, const std::optional<vertex>& earlier) {
  if (earlier && std::ranges::find(place.after, earlier->node, &vertex::node) == place.after.end()) {
    place.after.push_back(*earlier);
  }
}

}  // namespace

section::section(graph& into, const pattern& shape, std::span<task* const> tasks, bool is_whole)
    : graph_(&into), is_whole_(is_whole), members_(tasks.size()) {
  for (const pattern::node& next : shape.nodes()) {
    const task* sample = sample_of(next, tasks);
    if (sample == nullptr) continue;
    for (const std::size_t i : next.members) members_[i].has_node = true;
    members_[next.members.front()].must_run = sample->shape.group_blocks > 1 || sample->op->is_recordable;
    if (!into.has_table() || !reads_table(shape, next, *sample)) continue;
    std::size_t wanted = into.reserve(next.members.size());
    for (const std::size_t i : next.members) {
      members_[i].row = into.reserve(row_bytes(*sample->code));
      members_[i].wanted = wanted++;
    }
  }
}

std::size_t section::table_bytes(const pattern& shape, std::span<task* const> tasks) {
  std::size_t bytes = 0;
  std::size_t readers = 0;
  bool has_shared_node = false;
  for (const pattern::node& next : shape.nodes()) {
    const task* sample = sample_of(next, tasks);
    if (sample == nullptr || !reads_table(shape, next, *sample)) continue;
    bytes += next.members.size() * detail::table_bytes(*sample);
    ++readers;
    has_shared_node = has_shared_node || next.members.size() > 1;
  }
  return has_shared_node || readers >= tuning::fewest_table_nodes ? bytes : 0;
}

// A member that is left out counts as the largest, so that leaving it out changes nothing.
section::demand section::table_node::demand_of(std::span<task* const> tasks) const {
  demand found;
  index_t absent = 0;
  for (const std::size_t i : members) {
    const index_t wanted = tasks[i] != nullptr ? tasks[i]->threads() : 0;
    found = {.most = std::max(found.most, wanted), .total = found.total + wanted};
    absent += tasks[i] == nullptr ? 1 : 0;
  }
  found.total += absent * found.most;
  return found;
}

// The largest member gets its share of a wave. Half a wave leaves room for the next kernel to start early, which pays
// while there is little more than one, and a block has little to do for each further pass.
index_t section::table_node::best_blocks() const {
  const bool leaves_room = has_brief_items && threads.total <= 2 * resident_blocks * block_threads;
  const index_t room = leaves_room ? resident_blocks / 2 : resident_blocks;
  return std::clamp<index_t>(room * threads.most / threads.total, 1, divide_up(threads.most, block_threads));
}

launch section::table_node::as_launch() {
  launch made;
  made.entry = entry;
  made.grid = dim3(static_cast<unsigned>(blocks), static_cast<unsigned>(members.size()));
  made.block = block_threads;
  made.parameters.push_back(static_cast<void*>(&rows));
  made.parameters.push_back(&entrance);
  return made;
}

vertex section::add_from_table(const cursor& place, const pattern& shape, const pattern::node& next,
                               std::span<task* const> tasks, gate entrance) {
  const member& first = members_[next.members.front()];
  if (!is_whole_) entrance.wanted = reinterpret_cast<const bool*>(graph_->on_device(first.wanted));
  const task& sample = *sample_of(next, tasks);
  const void* entry = sample.code->table_entry;
  const auto facts = graph_->tools().shaper.facts_of(entry);
  table_node& kept = table_nodes_.emplace_back(table_node{.members = next.members,
                                                          .entry = entry,
                                                          .rows = graph_->on_device(first.row),
                                                          .entrance = entrance,
                                                          .resident_blocks = facts.resident_blocks,
                                                          .has_brief_items = has_brief_items(sample)});
  kept.threads = kept.demand_of(tasks);
  kept.blocks = kept.best_blocks();

  // Blocks that start early take the room of those that run beside them on other branches.
  const bool pays = kept.threads.total <= (is_alone(shape, next) ? tuning::mergeable_threads : tuning::shareable_items);
  launch made = kept.as_launch();
  kept.node = graph_->add(place, made, facts.may_start_early && pays);
  return {.node = kept.node, .triggers = facts.may_start_early};
}

void section::add(cursor& place, const pattern& shape, std::span<task* const> tasks, loop_control* loop, int turn) {
  std::vector<vertex> made;
  std::vector<vertex> last;
  std::optional<vertex> cooperative;
  std::optional<vertex> call;  // Calls share their lane's objects and scratch
  block_counter* counters = graph_->counters();
  ungated_.clear();
  for (const pattern::node& next : shape.nodes()) {
    cursor from{.in = place.in, .after = next.follows.empty() ? place.after : std::vector<vertex>()};
    for (const std::size_t before : next.follows | std::views::reverse) from.after.push_back(made[before]);
    gate entrance{.counters = counters, .loop = loop, .turn = made.empty() ? turn : gate::follower};
    counters += next.members.size();
    task* sample = sample_of(next, tasks);
    if (sample == nullptr) {
      made.push_back({.node = graph::add_empty(from)});
    } else if (members_[next.members.front()].row != nowhere) {
      made.push_back(add_from_table(from, shape, next, tasks, entrance));
    } else if (sample->op->is_recordable) {
      follow_too(from, call);
      call = made.emplace_back(vertex{.node = graph::add_child(from, graph_->recorded().find(*sample).queued)});
    } else {
      launch alone = graph_->tools().shaper.alone(*sample, entrance);
      if (alone.is_cooperative()) follow_too(from, cooperative);
      made.push_back({.node = graph_->add(from, alone)});
      if (alone.is_cooperative()) cooperative = made.back();
      if (sample->entry != nullptr) ungated_.push_back(made.back().node);
      patched_.push_back({.member = next.members.front(), .node = {made.back().node, entrance, sample}});
    }
    if (next.is_last) last.push_back(made.back());
  }
  place.after = std::move(last);
}

// CUDA does not say what becomes of a disabled node's cluster or cooperative launch, and cannot disable a child graph,
// so a replay leaves none of those out. Disabling nodes, and enabling them the next time, costs more than a graph with
// no table saves over a chain.
bool section::covers(std::span<task* const> tasks) const {
  return std::ranges::equal(members_, tasks, [this](const member& kept, const task* given) {
    return given != nullptr ? kept.has_node : !kept.has_node || (graph_->has_table() && !kept.must_run);
  });
}

bool section::is_covered_by(std::span<task* const> tasks) const {
  return std::ranges::equal(members_, tasks,
                            [](const member& kept, const task* given) { return !kept.has_node || given != nullptr; });
}

index_t section::resized_by(std::span<task* const> tasks) const {
  return std::ranges::count_if(patched_, [&](const patched_member& each) {
    return tasks[each.member] != nullptr && !each.node.has_size_of(*tasks[each.member]);
  });
}

void section::load(std::span<task* const> tasks, char* table) {
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (members_[i].row == nowhere) continue;
    table[members_[i].wanted] = tasks[i] != nullptr ? 1 : 0;
    if (tasks[i] != nullptr) std::memcpy(table + members_[i].row, tasks[i]->arguments, tasks[i]->code->argument_bytes);
  }
  for (table_node& each : table_nodes_) resize(each, tasks);
  for (patched_member& each : patched_) each.node.set(*graph_, tasks[each.member]);
}

// A patch costs the host half a launch, so a few idle blocks are let be.
void section::resize(table_node& kept, std::span<task* const> tasks) {
  const demand threads = kept.demand_of(tasks);
  if (threads.most == 0 || std::exchange(kept.threads, threads) == threads) return;
  const index_t blocks = kept.best_blocks();
  if (blocks <= kept.blocks && kept.blocks <= blocks + tuning::most_idle_blocks / std::ssize(kept.members)) return;
  kept.blocks = blocks;
  launch made = kept.as_launch();
  graph_->patch(kept.node, made);
}

}  // namespace sluice::detail::cuda
