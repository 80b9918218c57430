#pragma once

#include "schedule/task_graph.hpp"

namespace sluice::detail::schedule {

/// Tasks that later ones must follow, all or none. However many it is given, each follower takes
/// only a few edges, on average. In each call, `adding` is the task that the graph is being given.
class task_set {
 public:
  [[nodiscard]] bool empty() const { return members_.empty(); }

  void insert(task_graph& graph, task_id adding) {
    if (follower_ == adding || graph.has_edge(follower_, adding)) clear();  // It stands for them
    keep(graph, adding);
  }

  /// Takes a task or join that is in the graph already.
  void keep(const task_graph& graph, task_id id) {
    follower_ = {};
    if (!members_.empty() && *(members_.end() - 1) == id) return;
    if (members_.full()) {
      // Tasks end roughly in order, so one member tells whether the rest are worth their cache misses.
      if (!graph.is_unfinished(members_.begin()[(members_.size() - 1) / 2])) prune(graph);
      members_.reserve(2 * members_.size());  // Keeps pruning constant for each member, on average
    }
    members_.push_back(id);
  }

  void merge(task_graph& graph, task_set& other, task_id adding) {
    other.compact(graph, adding);
    for (const task_id each : other.members_) keep(graph, each);
  }

  /// Orders `adding` after the members. `holds_up` if tasks that come later may have to follow it.
  void precede(task_graph& graph, task_id adding, bool holds_up) {
    compact(graph, adding);
    for (const task_id each : members_) graph.add_edge(each, adding);
    if (holds_up) follower_ = adding;
  }

  /// The same for the last follower, which needs no join. Leaves the set empty.
  void hand_over(task_graph& graph, task_id adding) {
    for (const task_id each : members_) graph.add_edge(each, adding);
    clear();
  }

  /// Forgets some finished tasks, and says whether any is unfinished.
  bool is_live(const task_graph& graph) {
    while (!empty() && !graph.is_unfinished(*(members_.end() - 1))) members_.erase_from(members_.end() - 1);
    return !empty();
  }

 private:
  /// A join is made once the edges that it would have saved have cost as much.
  static constexpr std::uint32_t edges_for_a_join = 6;

  bool prune(const task_graph& graph) {
    members_.erase_if([&](task_id each) { return !graph.is_unfinished(each); });
    return !empty();
  }

  void clear() {
    members_.clear();
    extra_edges_ = 0;
  }

  /// `adding` stays out of the join, which it is about to follow.
  void compact(task_graph& graph, task_id adding) {
    if (members_.size() <= 1 || !prune(graph)) return;
    extra_edges_ += members_.size() - 1;
    if (extra_edges_ <= edges_for_a_join || members_.size() == 1) return;
    const std::uint32_t with_it = members_.size();
    members_.erase_if([&](task_id each) { return each == adding; });
    const bool had_it = members_.size() != with_it;
    const task_id join = graph.add_join({members_.begin(), members_.end()});
    clear();
    members_.push_back(join);
    if (had_it) members_.push_back(adding);
  }

  small_vector<task_id, 2> members_;
  task_id follower_;  // Known to follow every member
  std::uint32_t extra_edges_ = 0;
};

}  // namespace sluice::detail::schedule
