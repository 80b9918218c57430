// Each public feature as a step on an array of ints, beside the same step in serial code.
#pragma once

#include <span>

#include "support/harness.hpp"

namespace sluice::test {

/// If all of `x` is spoiled, `submit` leaves it so. A feature that `waits` throws then instead.
struct feature {
  const char* name;
  void (*submit)(const runtime& rt, const buffer<int>& x, int salt);
  void (*expect)(std::vector<int>& x, int salt);
  bool waits = false;
  bool needs_gpu = false;
};

/// They take arrays of 2 or more elements.
std::span<const feature> features();

}  // namespace sluice::test
