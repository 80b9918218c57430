#pragma once

#include "common/field.hpp"
#include "common/svg.hpp"

namespace example {

/// The outlines of the parts of the unit square where the field is above `level`, by marching squares.
/// Each ends where it starts, and follows the walls where it meets them.
[[nodiscard]] std::vector<chart::path> outlines_above(const field& of, double level);

}  // namespace example
