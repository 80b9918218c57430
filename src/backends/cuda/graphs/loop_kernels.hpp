// The kernels that count a loop's steps.
#pragma once

#include <cuda_runtime_api.h>

#include <sluice/detail/draft.hpp>
#include <sluice/detail/gate.hpp>

namespace sluice::detail::cuda {

struct pass_arguments {
  loop_control* loop;
  cudaGraphConditionalHandle goes_on;
  bool is_entry;
};

/// For one thread. Readies a loop for its first pass, or ends a pass and decides on the next.
const kernel_code& pass_kernel();

struct switch_arguments {
  loop_control* loop;
  const cudaGraphDeviceNode_t* nodes;
  int count;
  int turn;
};

/// For one block. Opens step `turn` of a pass, and switches that step's nodes on if it is to run, or else off.
const kernel_code& switch_kernel();

/// Does nothing but pass its gate, for a step that has no kernel to open it.
const kernel_code& idle_kernel();

}  // namespace sluice::detail::cuda
