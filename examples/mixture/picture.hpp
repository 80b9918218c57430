#pragma once

#include "mixture/input.hpp"

namespace mixture {

/// SVG of a sample of the points, each in the colour of its likeliest component, with ellipses at one
/// and two standard deviations in the first two columns. One column gives a histogram and densities.
[[nodiscard]] std::string draw_fit(const input& table, const fit& scaled);

}  // namespace mixture
