// A kernel so small that only its launch takes time, and whose result says how often it ran.
#pragma once

#include <algorithm>

#include "grid.cuh"
#include "timed_runs.cuh"

namespace bench {

inline constexpr int counter_items = 1 << 14;
inline constexpr int counter_block = 256;
inline constexpr unsigned counter_grid = blocks_covering(counter_items, counter_block);

template <std::integral Counter>
__global__ void tally(Counter* counters, int items) {
  if (const int i = global_x(); i < items) ++counters[i];
}

inline device_array<int> zeroed_counters() {
  device_array<int> made = make_device_array<int>(counter_items);
  check(cudaMemset(made.get(), 0, counter_items * sizeof(int)));
  check(cudaStreamSynchronize(nullptr));
  return made;
}

inline void queue_counts(cudaStream_t queue, int* counters, int launches) {
  for (int k = 0; k < launches; ++k) tally<<<counter_grid, counter_block, 0, queue>>>(counters, counter_items);
}

inline void submit_counts(const sluice::buffer<int>& counters, int launches) {
  for (int k = 0; k < launches; ++k) sluice::launch({counter_grid, counter_block}, tally<int>, counters, counter_items);
}

inline void require_counts(const std::vector<int>& counters, int launches) {
  require(std::count(counters.begin(), counters.end(), launches) == counter_items, "the count of launches");
}

}  // namespace bench
