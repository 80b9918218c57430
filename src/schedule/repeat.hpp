#pragma once

#include <memory>

#include "schedule/pattern.hpp"
#include "schedule/trial.hpp"
#include "schedule/tuning.hpp"

namespace sluice::detail::schedule {

/// A pattern, and what has been learned about replaying it.
struct repeat {
  std::shared_ptr<const pattern> shape;
  std::uint64_t hash = 0;
  std::uint64_t last_seen = 0;
  std::uint64_t sightings = 0;
  int rests = 0;            ///< Windows to leave alone, as the last replay took too long
  int declined_offers = 0;  ///< Less what taken ones have made up for

  // As a round trip.
  bool is_on_trial = false;
  trial ways{};
  int unheld_trips = 0;
  int next_unheld_trips = 1;

  [[nodiscard]] bool is_worth_a_graph() const {
    return sightings >= tuning::sightings_to_build + tuning::build_overhead_nodes / shape->nodes().size();
  }
};

}  // namespace sluice::detail::schedule
