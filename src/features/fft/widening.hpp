// Lets transforms of neighbouring slices share one call of cuFFT.
#pragma once

#include "features/fft/plan_cache.hpp"

namespace sluice::detail {

/// How many calls a wide plan stands for.
inline constexpr index_t calls_in_a_wide_plan = 16;

/// Submits a task that makes the entry's wide plan. Which calls are merged depends on timing, and
/// results must not, so the plan is kept only if it gives the same bits on random data.
void submit_widening(const site& at, core& owner, const std::shared_ptr<plan_entry>& entry, index_t in_bytes,
                     index_t out_bytes);

}  // namespace sluice::detail
