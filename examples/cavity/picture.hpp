#pragma once

#include "cavity/ghia.hpp"

namespace cavity {

/// SVG of the streamlines over the speed, beside the centre lines with the references as markers.
[[nodiscard]] std::string draw_flow(const problem& given, const snapshot& last,
                                    const std::vector<reference>& references);

}  // namespace cavity
