// What needs a GPU: kernels, streams, Thrust, and borrows of CUDA's memory.
#include <thrust/device_vector.h>
#include <thrust/reverse.h>

#include <sluice/launch.hpp>
#include <sluice/sluice.hpp>
#include <sluice/stream.hpp>
#include <sluice/thrust.hpp>

#include "parts.hpp"

namespace released {
namespace {

struct scale_parameters {
  const int* in;
  int* out;
  int factor;
};

__global__ void add_to_all(int n, const int* term, int* x) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < n) x[i] += *term;
}

__global__ void scale_packed(scale_parameters p) { p.out[threadIdx.x] = p.factor * p.in[threadIdx.x]; }

__global__ void tell_shape(int* out) {
  if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x + threadIdx.y + threadIdx.z != 0) return;
  out[0] = static_cast<int>(100 * gridDim.x + 10 * gridDim.y + gridDim.z);
  out[1] = static_cast<int>(100 * blockDim.x + 10 * blockDim.y + blockDim.z);
}

__global__ void mirror_in_shared(view<int> x) {
  extern __shared__ int staged[];
  staged[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

void kernels() {
  const sluice::buffer<int> x(ints{1, 2, 3});
  const sluice::buffer<int> y(3, sluice::no_init);
  const sluice::scalar<int> ten(10);
  sluice::launch({2, 2}, add_to_all, x.size(), ten, x);
  sluice::launch({0, 2}, add_to_all, x.size(), ten, x);
  sluice::launch({1, 3}, scale_packed, sluice::pack<scale_parameters>(x, sluice::discard(y), 2));
  const sluice::launch_config with_shared{.grid = 1, .block = 3, .shared_bytes = 3 * sizeof(int)};
  sluice::launch(with_shared, mirror_in_shared, y);
  EXPECT(x.to_vector() == ints{11, 12, 13} && y.to_vector() == ints{26, 24, 22});

  const sluice::buffer<int> shape(2);
  sluice::launch({{2, 3}, {4, 5, 6}}, tell_shape, shape);
  EXPECT(shape.to_vector() == ints{231, 456});
  sluice::launch({dim3(3, 2, 4), dim3(7)}, tell_shape, shape);
  EXPECT(shape.to_vector() == ints{324, 711});
}

void stream_calls() {
  const sluice::buffer<int> x(ints{1, 2, 3});
  const sluice::scalar<int> ten(10);
  sluice::on_stream(
      [](cudaStream_t stream, int n, const int* term, int* p) { add_to_all<<<1, 32, 0, stream>>>(n, term, p); },
      x.size(), ten, x);
  sluice::on_stream(
      [](cudaStream_t stream, view<int> v) { thrust::reverse(sluice::thrust_policy(stream), v.begin(), v.end()); }, x);
  EXPECT(x.to_vector() == ints{13, 12, 11});

  cudaStream_t own = nullptr;
  EXPECT(cudaStreamCreate(&own) == cudaSuccess);
  sluice::with_stream(
      own,
      [&](const int* term, view<int> v) {
        add_to_all<<<1, 32, 0, own>>>(3, term, v.data());
        thrust::reverse(sluice::thrust_policy(own), v.begin(), v.end());
      },
      ten, x);
  EXPECT(cudaStreamDestroy(own) == cudaSuccess);
  EXPECT(x.to_vector() == ints{21, 22, 23});
}

void adds_ten_in_place(int* memory) {
  ints host{1, 2, 3};
  EXPECT(cudaMemcpy(memory, host.data(), 3 * sizeof(int), cudaMemcpyDefault) == cudaSuccess);
  EXPECT(cudaDeviceSynchronize() == cudaSuccess);
  const sluice::borrowed<int> lent = sluice::borrow(memory, 3);
  sluice::launch({1, 3}, add_to_all, 3, sluice::scalar<int>(10), lent);
  lent.wait();
  EXPECT(cudaMemcpy(host.data(), memory, 3 * sizeof(int), cudaMemcpyDefault) == cudaSuccess);
  EXPECT(host == ints{11, 12, 13});
}

void cuda_memory() {
  int* on_device = nullptr;
  int* managed = nullptr;
  int* pinned = nullptr;
  EXPECT(cudaMalloc(&on_device, 3 * sizeof(int)) == cudaSuccess);
  EXPECT(cudaMallocManaged(&managed, 3 * sizeof(int)) == cudaSuccess);
  EXPECT(cudaMallocHost(&pinned, 3 * sizeof(int)) == cudaSuccess);
  for (int* memory : {on_device, managed, pinned}) adds_ten_in_place(memory);
  EXPECT(cudaFree(on_device) == cudaSuccess && cudaFree(managed) == cudaSuccess && cudaFreeHost(pinned) == cudaSuccess);

  thrust::device_vector<int> vector(3, 4);
  EXPECT(cudaDeviceSynchronize() == cudaSuccess);
  const sluice::borrowed<int> lent = sluice::borrow(vector);
  sluice::launch({1, 3}, add_to_all, 3, sluice::scalar<int>(10), lent);
  lent.wait();
  const int last = vector[2];
  EXPECT(last == 14);
}

}  // namespace

void check_streams() {
  kernels();
  stream_calls();
  cuda_memory();
}

}  // namespace released
