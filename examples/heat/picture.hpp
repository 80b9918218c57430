#pragma once

#include <string>

#include "heat/solver.hpp"

namespace heat {

/// SVG of the temperature, in bands that each span a factor of about 1.8.
[[nodiscard]] std::string draw_temperature(const problem& given, const example::field& temperature);

}  // namespace heat
