// The job in CUDASTF. Built only when SLUICE_STF_INCLUDE_DIR is set.
#include <cstring>
#include <cuda/experimental/stf.cuh>

#include "cuda_handles.cuh"
#include "jobs.hpp"

namespace bench {
namespace {

namespace stf = cuda::experimental::stf;

__global__ void add_one(float* x, int count) {
  if (const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); i < count) x[i] += 1;
}

void add_kernels(stf::stream_ctx& context, stf::logical_data<stf::slice<float>>& x) {
  for (int k = 0; k < job_kernels; ++k) {
    context.task(x.rw())->*[](cudaStream_t on, stf::slice<float> values) {
      add_one<<<job_items / 256, 256, 0, on>>>(values.data_handle(), job_items);
    };
  }
}

// One context serves all threads. A task on the host brings the result back, and its stream is the wait.
// CUDASTF registers and unregisters the vector with the driver for each job, which takes most of the time.
void over_the_vector(benchmark::State& state, int threads) {
  stf::stream_ctx context;
  run_jobs(state, threads, 4000, [&](int, std::vector<float>& host) {
    auto x = context.logical_data(stf::make_slice(host.data(), host.size()));
    add_kernels(context, x);
    cudaStream_t last = nullptr;
    context.task(x.read(stf::data_place::host()))->*[&](cudaStream_t on, stf::slice<const float>) { last = on; };
    check(cudaStreamSynchronize(last));
  });
  context.finalize();
}

// Logical data with only a shape registers nothing. Tasks copy it from and to pinned memory that is set aside
// beforehand.
void staged(benchmark::State& state, int threads) {
  constexpr std::size_t bytes = job_items * sizeof(float);
  const auto pinned = make_pinned_array<float>(static_cast<std::size_t>(threads) * job_items);
  stf::stream_ctx context;
  run_jobs(state, threads, 4000, [&](int thread, std::vector<float>& host) {
    float* own = pinned.get() + static_cast<std::size_t>(thread) * job_items;
    std::memcpy(own, host.data(), bytes);
    auto x = context.logical_data(stf::shape_of<stf::slice<float>>(host.size()));
    context.task(x.write())->*[&](cudaStream_t on, stf::slice<float> values) {
      check(cudaMemcpyAsync(values.data_handle(), own, bytes, cudaMemcpyDefault, on));
    };
    add_kernels(context, x);
    cudaStream_t last = nullptr;
    context.task(x.read())->*[&](cudaStream_t on, stf::slice<const float> values) {
      check(cudaMemcpyAsync(own, values.data_handle(), bytes, cudaMemcpyDefault, on));
      last = on;
    };
    check(cudaStreamSynchronize(last));
    std::memcpy(host.data(), own, bytes);
  });
  context.finalize();
}

const registrar jobs([] {
  for (const int threads : job_threads) {
    const std::string name = "jobs/" + std::to_string(threads) + "/cudastf";
    add(name, needs::gpu, [=](benchmark::State& state) { over_the_vector(state, threads); })->UseRealTime();
    add(name + "_staged", needs::gpu, [=](benchmark::State& state) { staged(state, threads); })->UseRealTime();
  }
});

}  // namespace
}  // namespace bench
