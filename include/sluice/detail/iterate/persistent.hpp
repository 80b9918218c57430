// A whole loop as one kernel, with a barrier after each stage.
#pragma once

#include <sluice/detail/iterate/stage.hpp>

#ifdef __CUDACC__
SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {
inline namespace SLUICE_DETAIL_COMPILER {

/// For one block, one cluster or a cooperative grid. What any thread wrote before it, all see after it.
class loop_barrier {
 public:
  __device__ explicit loop_barrier(persistent_state* state) : state_(state) {}

  __device__ void sync() const {
    if (gridDim.x == 1) return __syncthreads();
#if __CUDA_ARCH__ >= 900
    if (__clusterSizeInBlocks() > 1) {
      asm volatile("barrier.cluster.arrive.release;\n\tbarrier.cluster.wait.acquire;" ::: "memory");
      return;
    }
#endif
    __syncthreads();
    if (threadIdx.x == 0) meet_other_blocks();
    __syncthreads();
  }

  /// Every thread gets the first one's answer.
  [[nodiscard]] __device__ bool agree(bool answer) const {
    if (gridDim.x == 1) return __syncthreads_or(threadIdx.x == 0 && answer ? 1 : 0) != 0;
    if ((blockIdx.x | threadIdx.x) == 0) state_->is_time_up = answer ? 1 : 0;
    sync();
    return state_->is_time_up != 0;
  }

 private:
  // The arrivals add up to the top bit, so it flips when the last block comes.
  __device__ void meet_other_blocks() const {
    constexpr unsigned top = 1U << 31U;
    constexpr unsigned most_polls = 1U << 31U;  // Minutes
    unsigned found = 0;
    asm volatile("atom.add.release.gpu.u32 %0, [%1], %2;"
                 : "=r"(found)
                 : "l"(&state_->arrivals), "r"(blockIdx.x == 0 ? top - (gridDim.x - 1) : 1U)
                 : "memory");
    for (unsigned polls = 0, now = found; ((now ^ found) & top) == 0; ++polls) {
      if (polls == most_polls) __trap();
      asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(now) : "l"(&state_->arrivals) : "memory");
    }
  }

  persistent_state* state_;
};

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
  __device__ void take_steps(const loop_barrier& barrier, index_t first, int count) const {
#pragma unroll 1
    for (int taken = 0; taken < count; taken += run.period) {
      static_cast<void>(
          (take_stage<I>(barrier, static_cast<const slot<I, Body>&>(bodies).value, first, taken, count) && ...));
    }
  }

  template <std::size_t K, class Stage>
  __device__ bool take_stage(const loop_barrier& barrier, const Stage& body, index_t first, int taken,
                             int count) const {
    constexpr int phase = K / Stages;
    if (phase > 0 && K % Stages == 0 && (phase >= run.period || taken + phase >= count)) return false;
    body.stride_over(static_cast<unsigned>(body.items()), blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x,
                     with_step{first + taken + phase});
    barrier.sync();
    return true;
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
      take_steps(barrier, first + taken, count);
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
