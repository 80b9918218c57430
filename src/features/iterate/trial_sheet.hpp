// Which ways of a loop are timed, one after another, and which of them wins. The device and the host both work that
// out.
#pragma once

#include <sluice/config.hpp>

namespace sluice::detail {

inline constexpr int most_ways = 10;
inline constexpr int samples_of_a_way = 2;
inline constexpr index_t no_time = -1;

/// Nanoseconds for a step, or 0 if unknown. The way that the sizes suggest is the first.
struct way_times {
  double of[most_ways] = {};

  /// A rival must be clearly faster than the first.
  [[nodiscard]] SLUICE_FN int fastest() const {
    int best = 0;
    for (int way = 1; way < most_ways; ++way) {
      if (of[way] > 0 && of[way] < (best == 0 ? 0.98 : 1) * of[best]) best = way;
    }
    return best;
  }
};

/// Each sample lies between two stamps.
struct trial_sheet {
  int samples = 0;
  int ways[most_ways * samples_of_a_way] = {};
  index_t steps[most_ways * samples_of_a_way] = {};

  SLUICE_FN void add_to(way_times& times, const index_t* stamps) const {
    for (int k = 0; k < samples && stamps[k + 1] != no_time; ++k) {
      const double time = static_cast<double>(stamps[k + 1] - stamps[k]) / static_cast<double>(steps[k]);
      double& known = times.of[ways[k]];
      if (time > 0 && (known == 0 || time < known)) known = time;
    }
  }
};

}  // namespace sluice::detail
