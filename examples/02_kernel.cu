// An existing __global__ kernel runs unchanged. The copies, streams and events around it go.
#include <cstdio>
#include <sluice/sluice.hpp>
#include <vector>

namespace {

__global__ void axpy(unsigned n, float a, const float* x, float* y) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

}  // namespace

int main() {
  if (!sluice::default_runtime().device().is_cuda()) {
    std::puts("skipped: a kernel needs a GPU");
    return 0;
  }
  constexpr int n = 1000;
  constexpr int block = 256;
  const sluice::buffer<float> x(std::vector<float>(n, 3));
  const sluice::buffer<float> y(n);

  // In place of axpy<<<grid, block>>>(n, 2.0f, x, y). Buffers bind to pointers: one to const is a read, and any
  // other a read and a write. So the second launch follows the first.
  sluice::launch({(n + block - 1) / block, block}, axpy, n, 2.0f, x, y);
  sluice::launch({(n + block - 1) / block, block}, axpy, n, 0.5f, x, y);

  const std::vector<float> result = y.to_vector();
  std::printf("y runs from %g to %g\n", result.front(), result.back());
  return 0;
}
