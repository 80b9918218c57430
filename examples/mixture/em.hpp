// Expectation-maximisation. Starts and results are in the scaled units of `points`.
#pragma once

#include <sluice/runtime.hpp>

#include "mixture/model.hpp"

namespace mixture {

/// The device runs the whole loop, tests of convergence included; the host waits only for the result.
[[nodiscard]] fit fit_with_sluice(const sluice::runtime& rt, const points& data, const model& start,
                                  const stopping_rule& rule);

/// Exactly `iterations` of the same arithmetic, in blocking Thrust calls. Throws in a build without CUDA.
[[nodiscard]] fit fit_with_thrust(sluice::device gpu, const points& data, const model& start, int iterations);

}  // namespace mixture
