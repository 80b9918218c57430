// How a kernel in a graph learns whether it is to run, and waits for the kernel before it.
#pragma once

#include <sluice/config.hpp>

namespace sluice::detail {

/// A loop that the device ends. One pass of it holds several steps, of which the last may be idle.
struct loop_control {
  bool* done;
  index_t* step;
  index_t limit;
  index_t first_step;  ///< Of this pass
  int is_running;      ///< Whether this step is
  bool keeps_done;
};

/// Counts the blocks of one task that have ended. It is zero between tasks.
struct block_counter {
  unsigned ended;

#ifdef __CUDACC__
  /// For every thread of the task, once. The block that comes last sees what each block's first thread has written.
  __device__ bool is_last_block() {
    bool is_last = false;
    if (threadIdx.x == 0) {
      unsigned before = 0;  // NOLINT(misc-const-correctness): the assembler writes it
      asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                   : "=r"(before)
                   : "l"(&ended), "r"(gridDim.x - 1)
                   : "memory");
      is_last = before == gridDim.x - 1;
    }
    return __syncthreads_or(is_last ? 1 : 0) != 0;
  }
#endif
};

struct gate {
  static constexpr int follower = -1;

  block_counter* counters = nullptr;  ///< For each row of a table, or for the one task
  const bool* wanted = nullptr;       ///< For each row of a table; null if all are
  loop_control* loop = nullptr;
  int turn = follower;  ///< In the one kernel that opens a step: which step of the pass that is

#ifdef __CUDACC__
  /// Lets the next kernel start, if its edge is programmatic.
  __device__ static void release_successor() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
  }

  /// Returns when the kernels before this one have ended.
  __device__ static void await_predecessors() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  }

  /// What never changes within a pass, and so may be read before the predecessors have ended.
  [[nodiscard]] __device__ loop_control read_ahead() const {
    if (turn == follower || threadIdx.x != 0) return {};
    return {loop->done, loop->step, loop->limit, loop->first_step, 0, false};
  }

  /// For a whole block in a loop. One thread asks: thousands of warps would queue for the one cache line.
  [[nodiscard]] __device__ bool is_step_running(const loop_control& known) const {
    bool runs = false;
    if (threadIdx.x == 0)
      runs = turn == follower ? *static_cast<volatile int*>(&loop->is_running) != 0 : open_step(known);
    return __syncthreads_or(runs ? 1 : 0) != 0;
  }

  [[nodiscard]] __device__ bool open_step(const loop_control& known) const {
    const bool runs = known.first_step + turn < known.limit && !*static_cast<volatile bool*>(known.done);
    if ((blockIdx.x | blockIdx.y) == 0) {
      loop->is_running = runs ? 1 : 0;
      if (runs) *known.step = known.first_step + turn;
    }
    return runs;
  }
#endif
};

}  // namespace sluice::detail
