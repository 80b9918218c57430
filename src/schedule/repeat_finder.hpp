#pragma once

#include <deque>
#include <memory>

#include "schedule/recent_table.hpp"
#include "schedule/recurrence.hpp"
#include "schedule/round_trips.hpp"
#include "schedule/window_holds.hpp"

namespace sluice::detail::schedule {

/// Cuts each source's tasks into windows, and tags those whose shape it has seen before.
///
/// The cuts depend on the tasks alone, never on timing, so a loop is cut at the same places each
/// time round: at any task that cannot be replayed, at a wait, and otherwise when a window is full.
class repeat_finder {
 public:
  struct window {
    std::shared_ptr<repeat> of;
    std::vector<task_id> members;  ///< Null for those that are left out
    std::size_t kept = 0;          ///< Those that are not
    std::size_t unstarted = 0;
    std::uint32_t weight = 0;
    int misses = 0;              ///< Times that it was tried and could not be replayed yet
    bool is_round_trip = false;  ///< Its trial has chosen replay for it
  };

  explicit repeat_finder(bool always_replays) : trips_(always_replays) {}

  /// Takes each task in the order submitted, once its edges are known and before it is sealed.
  void add(task_graph& graph, task_id id, duration now);
  /// Asks for what is known of a source, ahead of its task. With many sources, that has left the cache.
  void fetch(std::uint32_t source) const {
    prefetch_to_read(&runs_[source % tuning::watched_sources], sizeof(open_run));
  }
  /// A source waits for all that it has submitted.
  void note_wait(task_graph& graph, std::uint32_t source);

  /// Releases the tasks that have been held too long.
  void release_overdue(task_graph& graph, duration now);
  /// When that must be called at the latest.
  [[nodiscard]] std::optional<duration> deadline() const;

  [[nodiscard]] round_trips& trips() { return trips_; }
  [[nodiscard]] window& operator[](window_index which) { return windows_[which]; }
  /// Takes the tag off a task that has one.
  void untag(task_graph::node& task);
  void untag_all(task_graph& graph, window_index which);

 private:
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
    std::uint32_t misses = 0;   // Windows in a row that were not recognised
    std::uint32_t ignored = 0;  // Tasks to let by before looking again
    bool was_full = false;      // It is the rest of a longer run
    std::uint64_t began = 0;    // When it was last empty, in tasks of all sources
    std::vector<task_id> ids;
    std::vector<member_shape> shapes;
    recurrence::sequence order;
    round_trips::source trips;
    window_holds::source loop;
    std::shared_ptr<const pattern> last_loop;

    std::uint64_t last_wait = 0;  // In tasks of all sources
    std::uint32_t added_at_last_wait = 0;
    std::vector<std::uint64_t> rarities;  // Of the first members
    std::unique_ptr<rhythm> seen;
  };

  /// What a join stands for among the tasks of the run that it was made in.
  struct join_note {
    const open_run* run = nullptr;
    std::uint64_t made = 0;
    std::uint32_t turn = 0;
    back_edges follows;
  };

  /// The wait that ends a window.
  struct wait {
    std::span<const task_id> awaited;
    back_edges needs;  // Counted from just after the window
    bool needs_most = false;
    bool is_round_trip = false;
  };

  open_run& run_of(task_graph& graph, std::uint32_t source);
  void take_over(task_graph& graph, open_run& run, std::uint32_t source);
  void watch_for_a_loop(const task_graph& graph, open_run& run, task_id id);
  void append(task_graph& graph, open_run& run, task_id id, duration now);
  void note_joins(task_graph& graph, open_run& run);
  back_edges edges_of(task_graph& graph, open_run& run, task_id id);

  void cut_full(task_graph& graph, open_run& run, duration now);
  void cut_at_wait(task_graph& graph, open_run& run, wait ending);
  void cut_all(task_graph& graph, open_run& run, const wait* ending = nullptr);
  /// Gives the window's pattern, if it was tagged.
  const repeat* cut(task_graph& graph, open_run& run, std::size_t count, const wait* ending);
  std::shared_ptr<repeat> recognise(std::span<const member_shape> shapes);
  void tag_windows(task_graph& graph, std::span<const task_id> members, const std::shared_ptr<repeat>& of,
                   const wait* ending, std::uint32_t weight);
  window& tag(task_graph& graph, std::span<const task_id> members, const std::shared_ptr<repeat>& of,
              const wait* ending, bool keeps_needed);

  std::vector<open_run> runs_ = std::vector<open_run>(tuning::watched_sources);
  recent_table<std::uint64_t, 2 * tuning::pattern_memory> first_sightings_;  // When each shape came, in cuts
  std::vector<std::shared_ptr<repeat>> repeats_;
  recurrence orders_;
  round_trips trips_;
  window_holds holds_;
  std::vector<join_note> joins_;  // By slot
  std::uint64_t tasks_ = 0;
  std::uint64_t cuts_ = 0;
  std::deque<window> windows_;
  std::vector<window_index> vacant_;
};

}  // namespace sluice::detail::schedule
