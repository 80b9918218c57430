// Finds the fastest way of a loop by timing some of its real steps in each. No thread waits for that, and no step runs
// twice.
#pragma once

#include "features/iterate/choice.hpp"

namespace sluice::detail {

/// Runs all steps, in the fastest way that is known. Trials begin once the loop has run for long enough to repay them.
void run_and_learn(const loop_call& call, way_set& ways, index_t steps);

}  // namespace sluice::detail
