#pragma once

#include <sluice/runtime.hpp>

#include "cavity/monitor.hpp"

namespace cavity {

/// Steps from rest to the first steady snapshot, or else to `most_steps`, and returns that snapshot.
/// Meanwhile workers call `show` with each snapshot up to it, one at a time and in order.
/// Throws if the flow diverges or `show` throws.
[[nodiscard]] snapshot solve(const sluice::runtime& rt, const problem& given, const observer& show = {});

}  // namespace cavity
