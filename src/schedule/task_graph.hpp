#pragma once

#include <span>
#include <vector>

#include "base/prefetch.hpp"
#include "base/small_vector.hpp"
#include "schedule/types.hpp"

namespace sluice::detail::schedule {

/// Where a task was queued.
struct placement {
  lane_index lane = no_lane;
  position at = 0;
  position last_long = 0;  ///< The lane's last long step up to and including this one
  duration due{};          ///< The lane's running total of estimated time, with this step
};

/// The unfinished tasks and the edges between them.
///
/// An edge between two tasks that run on lanes is met once the first is queued, since lanes can
/// wait for each other. Any other edge is met when the first task finishes.
///
/// A join stands for its predecessors, so that m tasks can follow n with m + n edges. It delays
/// nothing: it counts as queued once they all are, and as finished once they all are.
class task_graph {
 public:
  struct alignas(cache_line) node {
    void* payload = nullptr;
    task_traits traits;
    std::uint32_t generation = 1;
    std::uint32_t unmet = 0;
    bool has_started = false;  // It was handed out in a plan
    bool is_queued = false;
    bool is_selected = false;  // Only while the members of a step are being chosen
    window_index window = no_window;
    std::uint32_t turn = 0;  // Counts its source's tasks that can be replayed
    task_id last_successor;  // Edges to a task are added together, so this finds repeats
    placement place;
    small_vector<task_id, 4> predecessors;  // Of a queued join: only the last on each lane
    small_vector<std::uint32_t, 4> held_back;

    [[nodiscard]] bool is_join() const { return traits.where == executor::none; }
  };

  /// Makes its first slots now: growing into fresh memory would slow a short program's first tasks.
  task_graph();

  /// A new task, which cannot become ready before `seal`.
  task_id add(const task_traits& traits, void* payload);
  /// A join of tasks and joins, for the task that is being added. It is sealed with that task.
  task_id add_join(std::span<const task_id> members);
  /// Does nothing if `before` has finished, is `after`, or has this edge already.
  void add_edge(task_id before, task_id after);
  void seal(task_id id);
  /// Keeps a task that is not sealed yet from becoming ready before `release`.
  void hold(task_id id) { ++nodes_[id.slot].unmet; }
  void release(task_id id) { meet_edge(id.slot); }

  /// A task that was handed out has not started after all.
  void withdraw(task_id id) {
    nodes_[id.slot].has_started = false;
    if (nodes_[id.slot].unmet == 0) released_.push_back(id);
  }
  void queued(task_id id, const placement& place);
  void finish(task_id id);

  /// The unfinished tasks that `id` cannot finish before.
  [[nodiscard]] std::vector<task_id> ancestry(task_id id) const;
  /// Without those that have been `seen`, and what they follow. It adds those that it passes.
  [[nodiscard]] std::vector<task_id> ancestry(task_id id, task_id_set& seen) const;

  /// Calls `each(placement)` for what a task follows that is unfinished, all of which is queued.
  template <std::invocable<const placement&> Each>
  void visit_placements_before(task_id id, const Each& each) const {
    for (const task_id before : nodes_[id.slot].predecessors) {
      if (!is_unfinished(before)) continue;
      const node& earlier = nodes_[before.slot];
      if (!earlier.is_join()) {
        each(earlier.place);
        continue;
      }
      for (const task_id member : earlier.predecessors) {
        if (is_unfinished(member)) each(nodes_[member.slot].place);
      }
    }
  }

  [[nodiscard]] bool is_unfinished(task_id id) const {
    return id.slot < nodes_.size() && nodes_[id.slot].generation == id.generation;
  }
  [[nodiscard]] bool is_unstarted(task_id id) const { return is_unfinished(id) && !nodes_[id.slot].has_started; }
  /// Whether the task that is being added is known to have an edge from `before`.
  [[nodiscard]] bool has_edge(task_id before, task_id adding) const {
    return is_unfinished(before) && nodes_[before.slot].last_successor == adding;
  }
  [[nodiscard]] task_id task_in(std::uint32_t slot) const {
    return {.slot = slot, .generation = nodes_[slot].generation};
  }
  [[nodiscard]] node& operator[](task_id id) { return nodes_[id.slot]; }
  [[nodiscard]] const node& operator[](task_id id) const { return nodes_[id.slot]; }

  /// The unfinished tasks, without the joins.
  [[nodiscard]] std::size_t size() const { return nodes_.size() - vacant_.size() - joins_; }
  [[nodiscard]] std::vector<void*> payloads() const;
  /// The joins made for the task that is being added, each after those that it holds.
  [[nodiscard]] std::span<const task_id> new_joins() const { return new_joins_; }

  /// These ask for a task's node ahead of its use, and for the nodes at the ends of its first edges.
  void fetch(task_id id) const { fetch(id.slot); }
  void fetch_neighbours(task_id id) const;

  /// Tasks whose last edge was met. The caller takes them out.
  std::vector<task_id>& released() { return released_; }

 private:
  void fetch(std::uint32_t slot) const { prefetch_to_read(&nodes_[slot], sizeof(node)); }
  void meet_edge(std::uint32_t slot);
  void note_queued(node& task);
  void remove(std::uint32_t slot);
  void advance_joins();
  void queue_join(std::uint32_t slot);

  std::vector<node> nodes_;
  std::vector<std::uint32_t> vacant_;
  std::vector<task_id> released_;
  std::vector<task_id> new_joins_;
  std::vector<std::uint32_t> met_joins_;
  std::size_t joins_ = 0;
};

}  // namespace sluice::detail::schedule
