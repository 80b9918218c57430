#pragma once

#include "diagnose/profile/profile.hpp"

namespace sluice::detail {

/// A short text: the totals, time by source line, and the largest losses.
std::string report_of(const profile& run);

}  // namespace sluice::detail
