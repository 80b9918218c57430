// The job with a `__global__` kernel: through `launch`, and in hand-written ways.
#include <cstring>

#include "cuda_handles.cuh"
#include "grid.cuh"
#include "jobs.hpp"

namespace bench {
namespace {

constexpr std::size_t job_bytes = job_items * sizeof(float);
constexpr int job_block = 256;

__global__ void increment(float* x, int count) {
  if (const int i = global_x(); i < count) x[i] += 1;
}

void queue_job(cudaStream_t on, float* device, float* host) {
  check(cudaMemcpyAsync(device, host, job_bytes, cudaMemcpyDefault, on));
  for (int k = 0; k < job_kernels; ++k) increment<<<job_items / job_block, job_block, 0, on>>>(device, job_items);
  check(cudaMemcpyAsync(host, device, job_bytes, cudaMemcpyDefault, on));
}

void job_from_pageable(cudaStream_t on, std::vector<float>& host) {
  float* device = nullptr;
  check(cudaMallocAsync(&device, job_bytes, on));
  queue_job(on, device, host.data());
  check(cudaFreeAsync(device, on));
  check(cudaStreamSynchronize(on));
}

void keep_default_pool() {
  cudaMemPool_t pool = nullptr;
  std::uint64_t everything = UINT64_MAX;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &everything));
}

class eight_streams {
 public:
  eight_streams() {
    for (stream& each : all_) each = make_stream();
  }
  [[nodiscard]] cudaStream_t of(int thread) const { return all_[static_cast<std::size_t>(thread) % all_.size()].get(); }

 private:
  std::array<stream, 8> all_;
};

void stream_per_job(benchmark::State& state, int threads) {
  keep_default_pool();
  run_jobs(state, threads, 4000, [](int, std::vector<float>& host) { job_from_pageable(make_stream().get(), host); });
}

void shared_streams(benchmark::State& state, int threads) {
  keep_default_pool();
  const eight_streams streams;
  run_jobs(state, threads, threads > 1 ? 32'000 : 8000,
           [&](int thread, std::vector<float>& host) { job_from_pageable(streams.of(thread), host); });
}

// Each thread has pinned memory, device memory and an event of its own, set aside beforehand.
void tuned_streams(benchmark::State& state, int threads) {
  const eight_streams streams;
  const auto count = static_cast<std::size_t>(threads);
  const auto pinned = make_pinned_array<float>(count * job_items);
  const auto device = make_device_array<float>(count * job_items);
  std::vector<event> done(count);
  for (event& each : done) each = make_event(threads > 16 ? cudaEventBlockingSync : 0);
  run_jobs(state, threads, threads > 1 ? 32'000 : 8000, [&](int thread, std::vector<float>& host) {
    const auto slot = static_cast<std::size_t>(thread);
    float* staged = pinned.get() + slot * job_items;
    std::memcpy(staged, host.data(), job_bytes);
    queue_job(streams.of(thread), device.get() + slot * job_items, staged);
    check(cudaEventRecord(done[slot].get(), streams.of(thread)));
    check(cudaEventSynchronize(done[slot].get()));
    std::memcpy(host.data(), staged, job_bytes);
  });
}

void through_launch(benchmark::State& state, int threads) {
  run_jobs(state, threads, 32'000, [](int, std::vector<float>& host) {
    const sluice::buffer<float> x(host);
    for (int k = 0; k < job_kernels; ++k) sluice::launch({job_items / job_block, job_block}, increment, x, job_items);
    host = x.to_vector();
  });
}

void add_case(const std::string& group, int threads, const char* variant, void (*run)(benchmark::State&, int)) {
  add(group + "/" + std::to_string(threads) + "/" + variant, needs::gpu, [=](benchmark::State& state) {
    run(state, threads);
  })->UseRealTime();
}

const registrar cuda_jobs([] {
  for (const int threads : job_threads) {
    add_case("jobs", threads, "shared_streams", shared_streams);
    add_case("jobs", threads, "tuned_streams", tuned_streams);
    add_case("jobs", threads, "stream_per_job", stream_per_job);
  }
  add_case("jobs_launch", job_threads.back(), "sluice", through_launch);
  add_case("jobs_launch", job_threads.back(), "shared_streams", shared_streams);
});

}  // namespace
}  // namespace bench
