#include "schedule/round_trips.hpp"

#include <algorithm>

namespace sluice::detail::schedule {

bool round_trips::replays_next(const repeat& known) const {
  if (always_replays_) return true;
  // Calls need no trial: each takes the host as long as a whole graph. Nor could one time a trip that overlaps the
  // next.
  return known.is_on_trial && (known.shape->has_calls() || known.ways.next() == trial::way::replay);
}

void round_trips::add(task_graph& graph, source& from, task_id id, std::size_t place, duration now) {
  if (place == 0) from.began_ = now;
  if (place != from.held_.size()) return;

  const std::uint64_t token = member_shape::of(graph[id].traits).token();
  for (std::size_t i = 0; i < from.known_.size(); ++i) {
    const repeat* known = from.known_[i].get();
    const bool is_candidate =
        place == 0 ? known != nullptr && known->unheld_trips == 0 && replays_next(*known) : from.expected_[i];
    from.expected_[i] =
        is_candidate && place < known->shape->members().size() && known->shape->members()[place].token() == token;
  }
  if (from.expected_.none()) return release(graph, from);
  if (place == 0) holding_.push_back(&from);
  from.held_.push_back(id);
  graph.hold(id);
}

void round_trips::release_held(task_graph& graph, source& from) {
  for (const task_id id : from.held_) graph.release(id);
  from.held_.clear();
  std::erase(holding_, &from);
}

bool round_trips::conclude(source& from, const std::shared_ptr<repeat>& known, std::span<const task_id> awaited) {
  auto* place = std::find(from.known_.begin(), from.known_.end() - 1, known);
  const bool was_timed_from_its_start = from.has_trips();
  *place = known;
  std::rotate(from.known_.begin(), place, place + 1);

  const bool replays = replays_next(*known);
  if (known->unheld_trips > 0) {
    --known->unheld_trips;
  } else if (replays) {
    known->next_unheld_trips = 1;
  }
  if (always_replays_) return true;
  if (!known->is_on_trial || known->shape->has_calls()) {
    known->is_on_trial = known->is_worth_a_graph();
  } else if (!known->ways.wants_time()) {
    known->ways.count_untimed();
  } else if (was_timed_from_its_start) {
    timed_.push_back(
        {.of = known, .way = known->ways.next(), .began = from.began_, .awaited = {awaited.begin(), awaited.end()}});
  }
  return replays;
}

void round_trips::release_overdue(task_graph& graph, duration now) {
  while (!holding_.empty() && now >= deadline()) {
    source& late = *holding_.front();
    for (std::size_t i = 0; i < late.known_.size(); ++i) {
      if (!late.expected_[i]) continue;
      repeat& known = *late.known_[i];
      known.unheld_trips = known.next_unheld_trips + 1;  // This one too
      known.next_unheld_trips = std::min(2 * known.next_unheld_trips, tuning::most_unheld_trips);
    }
    release_held(graph, late);
  }
}

void round_trips::time_ended(const task_graph& graph, duration now) {
  std::erase_if(timed_, [&](timed_trip& trip) {
    while (!trip.awaited.empty() && !graph.is_unfinished(trip.awaited.back())) trip.awaited.pop_back();
    if (trip.awaited.empty()) trip.of->ways.observe(trip.way, now - trip.began);
    return trip.awaited.empty();
  });
}

std::optional<duration> round_trips::deadline() const {
  return holding_.empty() ? std::nullopt : std::optional(holding_.front()->began_ + tuning::longest_hold);
}

}  // namespace sluice::detail::schedule
