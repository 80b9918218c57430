// Benchmarks whose runs time themselves, so that they can be set up and checked off the clock.
#pragma once

#include "bench.hpp"
#include "cuda_handles.cuh"

namespace bench {

/// Registers `runs` runs of `steps` steps each. An iteration is one step.
inline void add_runs(const std::string& name, int runs, int steps, const std::function<void(benchmark::State&)>& body) {
  const auto measure = [body](benchmark::State& state) {
    cudaGetLastError();  // An earlier benchmark's error is not this one's
    body(state);
  };
  add(name, needs::gpu, measure)->UseManualTime()->Iterations(std::int64_t{runs} * steps);
}

/// `run` returns its seconds. A quarter as many runs again come first, to warm up.
inline void time_runs(benchmark::State& state, int steps, const std::function<double()>& run) {
  for (std::int64_t warmed = 0; 4 * warmed < state.max_iterations; warmed += steps) run();
  while (state.KeepRunningBatch(steps)) state.SetIterationTime(run());
}

/// Waits for the stream. Also throws if a `<<<...>>>` was refused.
inline void synchronize(cudaStream_t queue) {
  check(cudaGetLastError());
  check(cudaStreamSynchronize(queue));
}

inline void count_replays(benchmark::State& state, const sluice::runtime& rt) {
  const sluice::runtime_stats totals = rt.stats();
  state.counters["replayed"] = static_cast<double>(totals.replayed_tasks) / static_cast<double>(totals.tasks);
  state.counters["graphs"] = static_cast<double>(totals.graphs_built);
}

}  // namespace bench
