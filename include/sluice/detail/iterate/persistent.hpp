// A whole loop as one kernel, with a barrier after each stage.
#pragma once

#include <sluice/detail/iterate/barrier.hpp>
#include <sluice/detail/iterate/stage.hpp>

#ifdef __CUDACC__
SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {
inline namespace SLUICE_DETAIL_COMPILER {

struct with_step {
  index_t step;

  template <class T>
  __device__ decltype(auto) operator()(const T& value) const {
    return at_step(value, step);
  }
};

/// `Bodies` has the `Stages` stages of each phase, one phase after another. Each is compiled apart, so
/// that its arguments are constants.
template <int Stages, class Bodies>
struct persistent_loop;

template <int Stages, std::size_t... I, class... Body>
struct persistent_loop<Stages, bundle<std::index_sequence<I...>, Body...>> {
  bundle<std::index_sequence<I...>, Body...> bodies;
  persistent_run run;

  /// Takes `count` steps from phase 0.
  template <bool IsOneBlock>
  __device__ void take_steps(const loop_barrier& barrier, index_t first, int count) const {
    const unsigned start = IsOneBlock ? threadIdx.x : blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned stride = IsOneBlock ? blockDim.x : gridDim.x * blockDim.x;
    const auto take = [&]<std::size_t K, class Stage>(const slot<K, Stage>& stage, int taken) {
      constexpr int phase = K / Stages;
      if (phase > 0 && K % Stages == 0 && (phase >= run.period || taken + phase >= count)) return false;
      stage.value.stride_over(static_cast<unsigned>(stage.value.items()), start, stride,
                              with_step{first + taken + phase});
      IsOneBlock ? __syncthreads() : barrier.sync();
      return true;
    };
#pragma unroll 1
    for (int taken = 0; taken < count; taken += sizeof...(I) == Stages ? 1 : run.period) {
      static_cast<void>((take(static_cast<const slot<I, Body>&>(bodies), taken) && ...));
    }
  }

  // Each batch of steps is twice the one before, so a launch that ends after half its slice stays within it.
  __device__ void on_gpu() const {
    constexpr long long slice_cycles = 2'000'000;
    const long long began = clock64();
    const loop_barrier barrier(run.state);
    const index_t first = run.first.get();
    index_t taken = run.done != nullptr ? run.state->taken : 0;
    for (int batch = run.done != nullptr ? run.period : static_cast<int>(run.steps);;) {
      const auto count = static_cast<int>(least(batch, run.steps - taken));
      gridDim.x == 1 ? take_steps<true>(barrier, first + taken, count)
                     : take_steps<false>(barrier, first + taken, count);
      taken += count;
      if (taken == run.steps || barrier.agree(clock64() - began >= slice_cycles / 2)) break;
      if (batch < (1 << 20)) batch *= 2;
    }
    if (run.done == nullptr || (blockIdx.x | threadIdx.x) != 0) return;
    run.state->taken = taken;
    *run.done = taken == run.steps;
  }
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
#endif
