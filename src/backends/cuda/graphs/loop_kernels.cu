#include <sluice/detail/kernel.hpp>

#include "backends/cuda/graphs/loop_kernels.hpp"

namespace sluice::detail::cuda {

namespace {

struct pass_body : pass_arguments {
  void on_cpu(index_t /*first*/, index_t /*last*/) const {}

  // Within a pass, the step number is that of the last step that has run.
  __device__ void on_gpu() const {
    if (is_entry && !loop->keeps_done) *loop->done = false;
    const index_t steps = is_entry ? 0 : *loop->step + 1;
    *loop->step = loop->first_step = steps;
    cudaGraphSetConditional(goes_on, !*loop->done && steps < loop->limit ? 1 : 0);
  }
};

struct switch_body : switch_arguments {
  void on_cpu(index_t /*first*/, index_t /*last*/) const {}

  __device__ void on_gpu() const {
    bool runs = false;
    if (threadIdx.x == 0) runs = gate{.loop = loop, .turn = turn}.open_step(*loop);
    runs = __syncthreads_or(runs ? 1 : 0) != 0;
    for (auto k = static_cast<int>(threadIdx.x); k < count; k += static_cast<int>(blockDim.x)) {
      cudaGraphKernelNodeSetEnabled(nodes[k], runs);
    }
  }
};

struct idle_body {
  void on_cpu(index_t /*first*/, index_t /*last*/) const {}
  __device__ void on_gpu() const {}
};

}  // namespace

const kernel_code& pass_kernel() { return kernel<pass_body>::code(); }
const kernel_code& switch_kernel() { return kernel<switch_body>::code(); }
const kernel_code& idle_kernel() { return kernel<idle_body>::code(); }

}  // namespace sluice::detail::cuda
