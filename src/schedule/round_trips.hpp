#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <vector>

#include "schedule/repeat.hpp"
#include "schedule/task_graph.hpp"

namespace sluice::detail::schedule {

/// A round trip is a window that ends in a wait. Its thread never runs ahead, so its first tasks would start before the
/// last had come. This holds those of a known one for a moment, and times it with replay and without.
class round_trips {
 public:
  /// What is known of one source.
  class source {
   public:
    [[nodiscard]] bool has_trips() const { return known_.front() != nullptr; }

   private:
    friend round_trips;

    std::array<std::shared_ptr<repeat>, tuning::trips_of_a_source> known_;  // The latest first
    std::bitset<tuning::trips_of_a_source> expected_;                       // Those that begin as `held_` does
    std::vector<task_id> held_;
    duration began_{};
  };

  /// With `always_replays`, times do not count.
  explicit round_trips(bool always_replays) : always_replays_(always_replays) {}

  /// Takes the task at `place` in the open window of a source that `has_trips`, before the task is sealed.
  void add(task_graph& graph, source& from, task_id id, std::size_t place, duration now);
  /// For a source whose window is being cut.
  void release(task_graph& graph, source& from) {
    if (!from.held_.empty()) release_held(graph, from);
  }
  /// The source's window was a round trip of a known pattern, which is over when all of `awaited` have ended. Says
  /// whether to replay it.
  bool conclude(source& from, const std::shared_ptr<repeat>& known, std::span<const task_id> awaited);
  /// For a source that holds nothing.
  static void forget(source& from) { from.known_ = {}; }

  /// Times the trips that have ended since the last call, as ending at `now`.
  void time_ended(const task_graph& graph, duration now);

  /// Releases what has been held too long.
  void release_overdue(task_graph& graph, duration now);
  /// When `release_overdue` must be called at the latest.
  [[nodiscard]] std::optional<duration> deadline() const;

 private:
  struct timed_trip {
    std::shared_ptr<repeat> of;
    trial::way way;
    duration began;
    std::vector<task_id> awaited;
  };

  [[nodiscard]] bool replays_next(const repeat& known) const;
  void release_held(task_graph& graph, source& from);

  bool always_replays_;
  std::vector<source*> holding_;  // In the order in which they began
  std::vector<timed_trip> timed_;
};

}  // namespace sluice::detail::schedule
