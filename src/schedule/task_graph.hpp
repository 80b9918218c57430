#pragma once

#include <vector>

#include "schedule/prefetch.hpp"
#include "schedule/small_vector.hpp"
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
class task_graph {
 public:
  struct alignas(cache_line) node {
    void* payload = nullptr;
    task_traits traits;
    std::uint32_t generation = 1;
    std::uint32_t unmet = 0;
    bool has_started = false;  // It was handed out in a plan
    bool is_selected = false;  // Only while the members of a replay are being chosen
    stretch_index stretch = no_stretch;
    std::uint32_t turn = 0;  // Counts its source's tasks that can be replayed
    placement place;
    task_id last_successor;  // Edges to a task are added together, so this finds repeats
    task_id awaited;         // The task that this one's body is blocked on
    small_vector<task_id, 2> predecessors;
    small_vector<std::uint32_t, 4> held_back;
  };

  /// A new task, which cannot become ready before `seal`.
  task_id add(const task_traits& traits, void* payload);
  /// The same for a task with no payload, which only stands for its predecessors.
  task_id add_join() { return add({.where = executor::host}, nullptr); }
  /// Does nothing if `before` has finished, is `after`, or has this edge already.
  void add_edge(task_id before, task_id after);
  void seal(task_id id);

  void queued(task_id id, const placement& place);
  void finish(task_id id);

  /// `id` and the unfinished tasks that it cannot finish before.
  [[nodiscard]] std::vector<task_id> ancestry(task_id id) const;
  [[nodiscard]] bool depends_on(task_id id, task_id other) const;

  [[nodiscard]] bool is_unfinished(task_id id) const {
    return id.slot < nodes_.size() && nodes_[id.slot].generation == id.generation;
  }
  [[nodiscard]] bool is_unstarted(task_id id) const { return is_unfinished(id) && !nodes_[id.slot].has_started; }
  [[nodiscard]] node& operator[](task_id id) { return nodes_[id.slot]; }
  [[nodiscard]] const node& operator[](task_id id) const { return nodes_[id.slot]; }
  [[nodiscard]] std::size_t size() const { return nodes_.size() - vacant_.size(); }

  /// These ask for a task's node ahead of its use, and for the nodes at the ends of its first edges.
  void fetch(task_id id) const { fetch(id.slot); }
  void fetch_neighbours(task_id id) const;

  /// Tasks whose last edge was met. The caller takes them out.
  std::vector<task_id>& released() { return released_; }

 private:
  void fetch(std::uint32_t slot) const { prefetch_to_read(&nodes_[slot], sizeof(node)); }
  void meet_edge(std::uint32_t slot);

  std::vector<node> nodes_;
  std::vector<std::uint32_t> vacant_;
  std::vector<task_id> released_;
};

}  // namespace sluice::detail::schedule
