// y += 2x over 2^27 floats. An iteration is one pass; passes are queued in batches and then awaited.
#pragma once

#include <algorithm>
#include <vector>

#include "bench.hpp"

namespace bench {

inline constexpr index_t saxpy_items = index_t{1} << 27;
inline constexpr float saxpy_factor = 2;

inline std::vector<float> saxpy_input() {
  std::vector<float> x(saxpy_items);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i % 251);
  return x;
}

/// `y` starts as `x`. Runs one batch to warm up, times the others, and checks `y`.
template <std::invocable Pass, std::invocable Wait, std::invocable Result>
void run_saxpy(benchmark::State& state, const Pass& pass, const Wait& wait, const Result& result) {
  time_calls(state, pass, wait);
  state.SetBytesProcessed(state.iterations() * 3 * saxpy_items * std::int64_t{sizeof(float)});
  const float growth = 1 + saxpy_factor * static_cast<float>(state.iterations() + calls_per_batch);
  const auto& y = result();
  for (std::size_t i = 0; i < y.size(); i += 997) require(y[i] == growth * static_cast<float>(i % 251), "saxpy");
}

}  // namespace bench
