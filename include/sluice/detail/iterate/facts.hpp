// What the code that plans a loop knows of its stages.
#pragma once

#include <sluice/detail/draft.hpp>
#include <sluice/range.hpp>

namespace sluice::detail {

/// A step number that may depend on the counters of up to two loops on the device.
struct step_source {
  const index_t* counters[2] = {};
  index_t scales[2] = {};
  index_t offset = 0;

  [[nodiscard]] SLUICE_FN index_t get() const {
    index_t step = offset;
    for (int k = 0; k < 2; ++k) step += counters[k] != nullptr ? *counters[k] * scales[k] : 0;
    return step;
  }
};

SLUICE_FN inline index_t as_argument(const step_source& step) { return step.get(); }

inline constexpr index_t no_reach = -1;

/// What a stage has promised.
struct reach_facts {
  index_t distance = no_reach;
  bool is_local = false;
  bool wraps[3] = {};  ///< For each of its dimensions

  [[nodiscard]] bool is_periodic() const { return distance > 0 && (wraps[0] || wraps[1] || wraps[2]); }
};

struct stage_facts {
  int rank = 0;  ///< 0 for a swap, whose uses are the two buffers
  range ranges[3];
  reach_facts reach{};
  std::size_t first_use = 0;
  std::size_t use_count = 0;
  index_t total_bytes = 0;     ///< Of a partial total, if it reduces. Its last use is then the result.
  bool may_be_serial = false;  ///< It is compiled so that one thread can run it for all

  [[nodiscard]] bool has_reach() const { return reach.distance != no_reach; }
  [[nodiscard]] bool reduces() const { return total_bytes != 0; }
  [[nodiscard]] index_t items() const {
    index_t count = rank == 0 ? 0 : 1;
    for (int d = 0; d < rank; ++d) count *= ranges[d].last - ranges[d].first;
    return count;
  }
  /// A reduction of nothing still has a result.
  [[nodiscard]] bool does_work() const { return items() != 0 || reduces(); }
};

/// A use that is passed as a scalar, or as an array of its stage's rank, and so could be passed from the chip's memory.
struct array_facts {
  index_t element_bytes = 0;  ///< 0 unless it is such an array
  index_t extents[3] = {};
  bool is_scalar = false;

  friend bool operator==(const array_facts&, const array_facts&) = default;
};

/// The most arrays that a loop keeps on the chip.
inline constexpr int most_fields = 8;

}  // namespace sluice::detail
