// A channel that has been read through once.
#pragma once

#include "filter/samples.hpp"

namespace filter {

/// Beyond its ends a recording counts as holding its first and last values: a step down to zero would ring.
struct ends {
  index_t length = 0;
  double first = 0;
  double last = 0;
};

struct recording {
  channel samples;
  ends extent;

  /// Gives the samples, and then zeros up to a multiple of `unit`. Throws if their number has changed.
  [[nodiscard]] source open(index_t unit = 1) const;
};

/// Throws at a faulty sample, or if there are too few for a spectrum.
[[nodiscard]] recording survey(channel samples);

}  // namespace filter
