#include "cuda_handles.cuh"
#include "saxpy.hpp"

namespace bench {
namespace {

constexpr int block = 256;

__global__ void plain_saxpy(float a, const float* __restrict__ x, float* __restrict__ y, int count) {
  if (const auto i = static_cast<int>(blockIdx.x * block + threadIdx.x); i < count) y[i] += a * x[i];
}

__global__ void wide_saxpy(float a, const float* __restrict__ x, float* __restrict__ y, int count) {
  if (const auto i = static_cast<int>(blockIdx.x * block + threadIdx.x); i < count / 4) {
    const float4 u = reinterpret_cast<const float4*>(x)[i];
    float4& v = reinterpret_cast<float4*>(y)[i];
    v = {v.x + a * u.x, v.y + a * u.y, v.z + a * u.z, v.w + a * u.w};
  }
}

void by_hand(benchmark::State& state, decltype(plain_saxpy)* kernel, int items_per_thread) {
  std::vector<float> host = saxpy_input();
  const std::size_t bytes = host.size() * sizeof(float);
  const auto x = make_device_array<float>(host.size());
  const auto y = make_device_array<float>(host.size());
  check(cudaMemcpy(x.get(), host.data(), bytes, cudaMemcpyDefault));
  check(cudaMemcpy(y.get(), x.get(), bytes, cudaMemcpyDefault));
  check(cudaDeviceSynchronize());
  const stream queue = make_stream();
  const auto blocks = static_cast<unsigned>(saxpy_items / block / items_per_thread);
  run_saxpy(
      state, [&] { kernel<<<blocks, block, 0, queue.get()>>>(saxpy_factor, x.get(), y.get(), saxpy_items); },
      [&] { check(cudaStreamSynchronize(queue.get())); },
      [&] {
        check(cudaMemcpy(host.data(), y.get(), bytes, cudaMemcpyDefault));
        return std::span(host);
      });
}

void with_sluice(benchmark::State& state) {
  const sluice::buffer<float> x(saxpy_input());
  const sluice::buffer<float> y = x.clone();
  const auto saxpy = [] SLUICE_FN(index_t i, float a, view<const float> u, view<float> v) { v[i] += a * u[i]; };
  run_saxpy(
      state, [&] { sluice::for_each(saxpy_items, saxpy, saxpy_factor, x, y); }, [&] { y.wait(); },
      [&] { return y.to_vector(); });
}

const registrar saxpy([] {
  const auto add_variant = [](const char* variant, std::function<void(benchmark::State&)> run) {
    add("saxpy/" + std::to_string(saxpy_items) + "/" + variant, needs::gpu, std::move(run))
        ->UseRealTime()
        ->Iterations(400);
  };
  add_variant("sluice", with_sluice);
  add_variant("kernel", [](benchmark::State& state) { by_hand(state, plain_saxpy, 1); });
  add_variant("kernel_float4", [](benchmark::State& state) { by_hand(state, wide_saxpy, 4); });
});

}  // namespace
}  // namespace bench
