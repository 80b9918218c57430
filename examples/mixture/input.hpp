// The points: read or made up, checked and scaled.
#pragma once

#include "mixture/model.hpp"
#include "mixture/options.hpp"
#include "table/table.hpp"

namespace mixture {

struct input {
  std::string source;
  std::vector<std::string> names;   ///< Of the points' columns
  std::vector<std::string> labels;  ///< Of the columns that hold no numbers
  points data;
};

/// Tilted clouds of unequal weight that overlap on a ring, the same in every run.
[[nodiscard]] std::vector<example::column> make_clouds(std::size_t clouds, std::size_t columns, std::size_t rows);

/// Throws if there are too many columns or under two rows, or if a column has no usable variance.
[[nodiscard]] points scale_columns(const std::vector<example::column>& columns);

/// The chosen columns of the file, or of made-up clouds.
[[nodiscard]] input load_input(const options& chosen);

/// A fit to `data` in the units that its columns had before scaling.
[[nodiscard]] fit in_original_units(fit scaled, const points& data);

}  // namespace mixture
