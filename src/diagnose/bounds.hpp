// The runtime's side of the bounds checks of views.
#pragma once

#include <sluice/detail/bounds_check.hpp>
#include <string>

namespace sluice::detail {

/// The task and the index, if a kernel has left them there; else empty.
std::string describe(const bounds_fault& found);

}  // namespace sluice::detail
