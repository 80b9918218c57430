// The passes of a recording through the device. Each streams it, and returns when all is done.
#pragma once

#include <sluice/runtime.hpp>

#include "filter/recording.hpp"
#include "filter/spectrum.hpp"

namespace filter {

struct pass_options {
  /// Samples on the device at a time, roughly. 0 picks a number that suits the filter.
  index_t chunk_samples = 0;
  /// Is told the share that is done, up to 1.
  std::function<void(double)> progress;
};

/// Convolves with an odd number of taps, centred so that nothing is delayed. `write` gets as many samples as the
/// recording has, in order, on another thread.
void apply_taps(const sluice::runtime& rt, const recording& from, std::span<const double> taps, const sink& write,
                const pass_options& options = {});

/// Welch's estimate, from Hann windows that overlap by half. With taps, it is of what `apply_taps` would give.
[[nodiscard]] spectrum measure(const sluice::runtime& rt, const recording& from, std::span<const double> taps = {},
                               const pass_options& options = {});

}  // namespace filter
