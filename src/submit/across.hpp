#pragma once

#include <sluice/detail/region.hpp>

namespace sluice::detail {

/// `copy_bytes` for data of two runtimes.
void copy_across(const site& at, const region& from, const region& to);

}  // namespace sluice::detail
