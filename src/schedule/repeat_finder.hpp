#pragma once

#include <deque>
#include <memory>

#include "schedule/pattern.hpp"
#include "schedule/recent_table.hpp"
#include "schedule/task_graph.hpp"
#include "schedule/tuning.hpp"

namespace sluice::detail::schedule {

/// Cuts each source's tasks into stretches, and tags those whose shape it has seen before.
///
/// The cuts depend on the tasks alone, never on timing, so a loop is cut at the same places each
/// time round: at any task that cannot be replayed, after one that is awaited, and otherwise, when
/// a stretch is full, after the kind of task that comes most rarely.
class repeat_finder {
 public:
  struct repeat {
    std::shared_ptr<const pattern> shape;
    std::uint64_t hash = 0;
    std::uint64_t last_seen = 0;
    std::uint64_t sightings = 0;
    int rests = 0;  ///< Stretches to leave alone, as the last replay took too long
  };

  struct stretch {
    std::shared_ptr<repeat> of;
    std::vector<task_id> members;
    std::size_t unstarted = 0;
    int misses = 0;  ///< Times that it was tried and could not be replayed yet
  };

  /// Takes each task in the order submitted, once its edges are known.
  void add(task_graph& graph, task_id id);

  [[nodiscard]] stretch& operator[](stretch_index which) { return stretches_[which]; }
  /// Takes the tag off a task that has one.
  void untag(task_graph::node& task);
  void untag_all(task_graph& graph, stretch_index which);

 private:
  struct note {
    task_id id;
    std::uint32_t weight = 0;
    std::uint64_t rarity = 0;
  };

  /// When each kind of task last came, counted in tasks.
  struct rhythm {
    recent_table<std::uint32_t, 128> last;
    std::uint32_t now = 0;
  };

  /// A source's tasks since its last cut.
  struct open_run {
    std::uint32_t source = 0;
    std::uint32_t added = 0;
    std::uint32_t weight = 0;
    std::uint32_t rated = 0;
    std::uint32_t misses = 0;   // Stretches in a row that were not recognised
    std::uint32_t ignored = 0;  // Tasks to let by before looking again
    std::vector<note> notes;
    std::vector<member_shape> shapes;
    std::unique_ptr<rhythm> seen;
  };

  static std::size_t best_cut(open_run& run);
  void cut(task_graph& graph, open_run& run, std::size_t count);
  std::shared_ptr<repeat> recognise(std::span<const member_shape> shapes);
  void tag(task_graph& graph, std::span<const note> notes, std::shared_ptr<repeat> of);

  std::vector<open_run> runs_ = std::vector<open_run>(tuning::watched_sources);
  recent_table<std::uint64_t, 2 * tuning::pattern_memory> first_sightings_;  // When each shape came, in cuts
  std::vector<std::shared_ptr<repeat>> repeats_;
  std::uint64_t cuts_ = 0;
  std::deque<stretch> stretches_;
  std::vector<stretch_index> vacant_;
};

}  // namespace sluice::detail::schedule
