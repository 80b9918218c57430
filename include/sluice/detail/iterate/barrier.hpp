// A barrier for the blocks of a kernel that holds a loop.
#pragma once

#include <sluice/config.hpp>

namespace sluice::detail {

/// Starts as zero.
struct barrier_state {
  unsigned arrivals;
};

/// How often a thread looks for another block's word before it gives up. That takes minutes.
inline constexpr unsigned most_polls = 1U << 31U;

#ifdef __CUDACC__
/// For one cluster or a cooperative grid. What any thread wrote before it, all see after it.
class loop_barrier {
 public:
  __device__ explicit loop_barrier(barrier_state* state) : state_(state) {}

  __device__ void sync() const {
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

 private:
  // The arrivals add up to the top bit, so it flips when the last block comes.
  __device__ void meet_other_blocks() const {
    constexpr unsigned top = 1U << 31U;
    unsigned found = 0;  // NOLINT(misc-const-correctness): the assembler writes it
    asm volatile("atom.add.release.gpu.u32 %0, [%1], %2;"
                 : "=r"(found)
                 : "l"(&state_->arrivals), "r"(blockIdx.x == 0 ? top - (gridDim.x - 1) : 1U)
                 : "memory");
    for (unsigned polls = 0, now = found; ((now ^ found) & top) == 0; ++polls) {
      if (polls == most_polls) __trap();
      asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(now) : "l"(&state_->arrivals) : "memory");
    }
  }

  barrier_state* state_;
};
#endif

}  // namespace sluice::detail
