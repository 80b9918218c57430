#pragma once

#include <sluice/config.hpp>
#include <vector>

namespace example {

using sluice::index_t;

/// Values at the points of a square grid. Row 0 is the floor.
struct field {
  index_t side = 0;
  std::vector<double> values;

  [[nodiscard]] double operator()(index_t i, index_t j) const { return values[static_cast<std::size_t>(i * side + j)]; }

  /// Interpolates at a place in the unit square.
  [[nodiscard]] double at(double x, double y) const;

  /// The x of a column, or the y of a row.
  [[nodiscard]] double place(index_t index) const { return static_cast<double>(index) / static_cast<double>(side - 1); }
};

}  // namespace example
