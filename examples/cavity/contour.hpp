#pragma once

#include "cavity/flow.hpp"
#include "common/svg.hpp"

namespace cavity {

/// The outlines of the parts of the unit square where the field is above `level`, by marching squares.
/// Each ends where it starts, and follows the walls where it meets them.
[[nodiscard]] std::vector<example::chart::path> outlines_above(const field& of, double level);

}  // namespace cavity
