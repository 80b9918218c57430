// The job in CUDASTF. Built only when SLUICE_STF_INCLUDE_DIR is set.
#include <cuda/experimental/stf.cuh>

#include "cuda_handles.cuh"
#include "jobs.hpp"

namespace bench {
namespace {

namespace stf = cuda::experimental::stf;

__global__ void add_one(float* x, int count) {
  if (const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); i < count) x[i] += 1;
}

// One context serves all threads. A task on the host brings the result back, and its stream is the wait.
void run_stf(benchmark::State& state, int threads) {
  stf::stream_ctx context;
  run_jobs(state, threads, 4000, [&](int, std::vector<float>& host) {
    auto x = context.logical_data(stf::make_slice(host.data(), host.size()));
    for (int k = 0; k < job_kernels; ++k) {
      context.task(x.rw())->*[](cudaStream_t on, stf::slice<float> values) {
        add_one<<<job_items / 256, 256, 0, on>>>(values.data_handle(), job_items);
      };
    }
    cudaStream_t last = nullptr;
    context.task(x.read(stf::data_place::host()))->*[&](cudaStream_t on, stf::slice<const float>) { last = on; };
    check(cudaStreamSynchronize(last));
  });
  context.finalize();
}

const registrar jobs([] {
  for (const int threads : job_threads) {
    add("jobs/" + std::to_string(threads) + "/cudastf", needs::gpu, [=](benchmark::State& state) {
      run_stf(state, threads);
    })->UseRealTime();
  }
});

}  // namespace
}  // namespace bench
