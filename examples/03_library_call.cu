// A library that takes a stream, here cuBLAS, is given one of Sluice's when its task's turn comes.
#include <cstdio>
#include <sluice/cublas.hpp>
#include <sluice/sluice.hpp>
#include <stdexcept>
#include <vector>

namespace {

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

// It runs later, on a worker. It queues its work, and need not wait.
void dot(cudaStream_t /*stream*/, cublasHandle_t blas, int n, const float* a, const float* b, float* out) {
  check(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
  check(cublasSdot(blas, n, a, 1, b, 1, out));
}

}  // namespace

int main() try {
  if (!sluice::default_runtime().device().is_cuda()) {
    std::puts("skipped: cuBLAS needs a GPU");
    return 0;
  }
  const sluice::buffer<float> x(std::vector<float>{1, 2, 3});
  const sluice::buffer<float> y(std::vector<float>{4, 5, 6});
  const sluice::scalar<float> product;

  // sluice::cublas stands for a handle that is already set to the task's stream.
  sluice::on_stream(dot, sluice::cublas, x.size(), x, y, product);

  std::printf("the dot product is %g\n", product.get());  // If the task threw, this wait throws
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
