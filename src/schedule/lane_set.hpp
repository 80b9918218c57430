#pragma once

#include <array>
#include <deque>
#include <vector>

#include "schedule/cost_model.hpp"
#include "schedule/plan.hpp"
#include "schedule/task_graph.hpp"

namespace sluice::detail::schedule {

/// A position on every lane.
using frontier = std::array<position, most_lanes>;

/// What is queued on each lane, how long that will take, and what each lane is known to follow.
class lane_set {
 public:
  explicit lane_set(int count) : lanes_(static_cast<std::size_t>(count)) {}

  [[nodiscard]] int size() const { return static_cast<int>(lanes_.size()); }
  [[nodiscard]] position tail(lane_index l) const { return lane(l).follows[static_cast<std::size_t>(l)]; }
  [[nodiscard]] position done(lane_index l) const { return lane(l).done; }
  [[nodiscard]] position last_event(lane_index l) const { return lane(l).last_event; }
  [[nodiscard]] bool is_busy(lane_index l) const { return done(l) < tail(l); }
  [[nodiscard]] bool is_lent(lane_index l) const { return lane(l).borrowers > 0; }
  void count_borrowers(lane_index l, int change) { lane(l).borrowers += change; }

  /// The estimated time until all that is queued has ended.
  [[nodiscard]] duration backlog(lane_index l) const { return lane(l).queued_time - lane(l).done_time; }
  /// The estimated time of the steps behind the last event.
  [[nodiscard]] duration since_event(lane_index l) const { return lane(l).queued_time - lane(l).event_time; }
  /// The estimated time until a queued step has ended, and that of the steps queued behind it.
  [[nodiscard]] duration until(const placement& step) const { return step.due - lane(step.lane).done_time; }
  [[nodiscard]] duration behind(const placement& step) const { return lane(step.lane).queued_time - step.due; }
  [[nodiscard]] bool has_long_step_behind(const placement& step) const { return lane(step.lane).last_long > step.at; }

  /// The lane with the least backlog, or none if all are lent.
  [[nodiscard]] lane_index emptiest() const;

  /// Orders the next step on `l` after `needs`, with no wait that is implied already.
  void follow(lane_index l, const frontier& needs, plan& out);
  placement push(lane_index l, cost_model::key step, duration estimate, duration now);
  /// Records an event at the lane's tail, unless there is one.
  void record_event(lane_index l, plan& out);

  /// Takes note that `l` has passed its event at `at`, and returns all that this proves done.
  [[nodiscard]] frontier implied_by(lane_index l, position at) const;
  void advance(lane_index l, position at, duration now, cost_model& costs);

 private:
  struct queued_step {
    cost_model::key key;
    duration estimate;
  };

  struct state {
    frontier follows{};  // The lane's own entry is its tail
    position done = 0;
    position last_event = 0;
    position last_long = 0;
    duration queued_time{};
    duration event_time{};
    duration done_time{};
    duration running_since{};
    int borrowers = 0;
    std::deque<frontier> events;
    std::deque<queued_step> steps;
  };

  state& lane(lane_index l) { return lanes_[static_cast<std::size_t>(l)]; }
  [[nodiscard]] const state& lane(lane_index l) const { return lanes_[static_cast<std::size_t>(l)]; }
  /// The first event on `l` at or after `at`.
  [[nodiscard]] const frontier& event_covering(lane_index l, position at) const;

  std::vector<state> lanes_;
};

}  // namespace sluice::detail::schedule
