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

struct idle_body {
  void on_cpu(index_t /*first*/, index_t /*last*/) const {}
  __device__ void on_gpu() const {}
};

}  // namespace

const kernel_code& pass_kernel() { return kernel<pass_body>::code(); }
const kernel_code& idle_kernel() { return kernel<idle_body>::code(); }

}  // namespace sluice::detail::cuda
