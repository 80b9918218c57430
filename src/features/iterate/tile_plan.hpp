// Chooses the size of tiles, and how many steps they take at a time.
#pragma once

#include <array>
#include <optional>
#include <sluice/config.hpp>

namespace sluice::detail {

struct tile_problem {
  std::array<index_t, 2> extents;  ///< A problem of rank 1 has one row
  int rank;
  index_t cell_bytes;     ///< Of all fields
  bool has_other_arrays;  ///< A stage that also reads one from memory takes about twice as long
  index_t fields;
  index_t stages;
  index_t reach_of_a_step;
  index_t steps;
  index_t period;
  bool on_gpu;
  index_t processors;
  index_t chip_bytes;  ///< What one processor can hold

  friend bool operator==(const tile_problem&, const tile_problem&) = default;
};

struct tile_plan {
  index_t depth = 0;
  std::array<index_t, 2> core{};
  std::array<index_t, 2> margin{};
  index_t threads = 0;
  bool takes_runs = true;
  index_t rounds = 1;  ///< The most in a launch

  [[nodiscard]] index_t cells() const { return (core[0] + 2 * margin[0]) * (core[1] + 2 * margin[1]); }
};

/// Each field starts at a multiple of this within a tile.
inline constexpr index_t field_alignment = 16;

/// What a block on a GPU keeps beside its fields.
index_t table_bytes(const tile_problem& problem, const tile_plan& plan);

/// The plan with this depth and about this core, if it fits.
std::optional<tile_plan> tiles_of(const tile_problem& problem, index_t depth, std::array<index_t, 2> core);

/// Nothing if no tiles fit, or none would beat plain launches.
std::optional<tile_plan> best_tiles(const tile_problem& problem);

}  // namespace sluice::detail
