#include "schedule/lane_set.hpp"

#include <algorithm>

namespace sluice::detail::schedule {

namespace {
position& on(frontier& positions, lane_index l) { return positions[static_cast<std::size_t>(l)]; }
position on(const frontier& positions, lane_index l) { return positions[static_cast<std::size_t>(l)]; }
}  // namespace

lane_index lane_set::emptiest() const {
  lane_index best = no_lane;
  for (lane_index l = 0; l < size(); ++l) {
    if (!is_lent(l) && (best == no_lane || backlog(l) < backlog(best))) best = l;
  }
  return best;
}

const frontier& lane_set::event_covering(lane_index l, position at) const {
  return *std::partition_point(lane(l).events.begin(), lane(l).events.end(),
                               [&](const frontier& event) { return on(event, l) < at; });
}

void lane_set::follow(lane_index l, const frontier& needs, plan& out) {
  struct wait {
    lane_index other;
    const frontier* event;
  };
  small_vector<wait, 4> waits;
  for (lane_index other = 0; other < size(); ++other) {
    const position need = on(needs, other);
    if (need <= std::max(on(lane(l).follows, other), done(other))) continue;
    if (lane(other).last_event < need) record_event(other, out);
    waits.push_back({.other = other, .event = &event_covering(other, need)});
  }
  for (wait& each : waits) {
    const bool implied = std::any_of(waits.begin(), waits.end(), [&](const wait& rival) {
      return &rival != &each && rival.event != nullptr && on(*rival.event, each.other) >= on(needs, each.other);
    });
    if (implied) each.event = nullptr;
  }
  for (const wait& each : waits) {
    if (each.event == nullptr) continue;
    out.commands.push_back(
        {.what = command::kind::wait, .lane = l, .other = each.other, .at = on(*each.event, each.other)});
    for (lane_index k = 0; k < size(); ++k) {
      on(lane(l).follows, k) = std::max(on(lane(l).follows, k), on(*each.event, k));
    }
  }
}

placement lane_set::push(lane_index l, cost_model::key step, duration estimate, duration now) {
  state& to = lane(l);
  estimate = std::max(estimate, cost_model::shortest_step);
  if (!is_busy(l)) to.running_since = now;
  const position at = ++on(to.follows, l);
  if (estimate >= tuning::long_step) to.last_long = at;
  to.queued_time += estimate;
  to.steps.push_back({.key = step, .estimate = estimate});
  return {.lane = l, .at = at, .last_long = to.last_long, .due = to.queued_time};
}

void lane_set::record_event(lane_index l, plan& out) {
  state& to = lane(l);
  if (to.last_event == tail(l)) return;
  to.last_event = tail(l);
  to.event_time = to.queued_time;
  to.events.push_back(to.follows);
  out.commands.push_back({.what = command::kind::record, .lane = l, .at = to.last_event});
}

frontier lane_set::implied_by(lane_index l, position at) const { return event_covering(l, at); }

void lane_set::advance(lane_index l, position at, duration now, cost_model& costs) {
  state& on_lane = lane(l);
  const auto ended = on_lane.steps.begin() + static_cast<std::ptrdiff_t>(at - on_lane.done);
  duration expected{};
  for (auto step = on_lane.steps.begin(); step != ended; ++step) expected += step->estimate;

  // Only the total was seen. Each step is given the share that was expected of it.
  const double scale = std::chrono::duration<double>(now - on_lane.running_since) / expected;
  for (auto step = on_lane.steps.begin(); step != ended; ++step) {
    costs.observe(step->key, std::chrono::duration_cast<duration>(step->estimate * scale));
  }

  on_lane.steps.erase(on_lane.steps.begin(), ended);
  while (!on_lane.events.empty() && on(on_lane.events.front(), l) <= at) on_lane.events.pop_front();
  on_lane.done = at;
  on_lane.done_time += expected;
  on_lane.running_since = now;
}

}  // namespace sluice::detail::schedule
