// Proposes sizes of tiles, and how many steps they take at a time.
#pragma once

#include <array>
#include <optional>
#include <sluice/range.hpp>
#include <vector>

namespace sluice::detail {

/// Planes, rows and columns. A lower rank has one of each of the first.
using three_lengths = std::array<index_t, 3>;

struct tile_problem {
  three_lengths extents;
  std::array<bool, 3> wraps;
  int rank;
  index_t cell_bytes;     ///< Of all fields
  index_t changed_bytes;  ///< Of those that the loop changes
  bool has_other_arrays;  ///< A stage that also reads one from memory takes about twice as long
  index_t fields;
  index_t stages;
  index_t reach_of_a_step;
  index_t lag_of_a_step;  ///< Of a wavefront
  index_t last_reach;
  index_t steps;
  index_t period;
  bool on_gpu;
  bool has_cooperative_launch;
  index_t processors;
  index_t chip_bytes;  ///< What one processor can hold
  index_t cache_bytes;

  [[nodiscard]] bool is_periodic() const { return wraps[0] || wraps[1] || wraps[2]; }

  friend bool operator==(const tile_problem&, const tile_problem&) = default;
};

struct tile_plan {
  index_t depth = 0;
  three_lengths core{};
  three_lengths margin{};
  std::array<range, 3> cores{};  ///< What they cover together: all but a frame round the seams of a periodic grid
  index_t pitch = 0;
  index_t batch = 0;  ///< Of planes or else rows, if those stream
  index_t ring = 1;   ///< Such layers that a tile holds
  index_t lines = 0;  ///< Of threads that work on them
  index_t threads = 0;
  bool takes_runs = true;
  index_t rounds = 1;  ///< The most in a launch

  [[nodiscard]] bool streams_rows() const { return batch > 1; }
  [[nodiscard]] index_t length(std::size_t d) const { return core.at(d) + 2 * margin.at(d); }
  /// In one layer.
  [[nodiscard]] index_t cells() const { return (streams_rows() ? 1 : length(1)) * pitch; }
  [[nodiscard]] index_t tiles_along(std::size_t d) const {
    return divide_up(cores.at(d).last - cores.at(d).first, core.at(d));
  }
  [[nodiscard]] index_t tiles() const { return tiles_along(0) * tiles_along(1) * tiles_along(2); }
};

/// Each field starts at a multiple of this within a tile.
inline constexpr index_t field_alignment = 16;

/// What a block on a GPU keeps beside its fields.
index_t table_bytes(const tile_problem& problem, const tile_plan& plan);

/// The plan with this depth and about this core, if it fits. `batch` counts only in 2 dimensions.
std::optional<tile_plan> tiles_of(const tile_problem& problem, index_t depth, three_lengths core, index_t batch);

struct tile_proposals {
  std::vector<tile_plan> plans;  ///< The most promising first. They differ in kind, depth or tiles on a processor.
  bool look_better = false;      ///< Than plain launches
};

tile_proposals propose_tiles(const tile_problem& problem);

}  // namespace sluice::detail
