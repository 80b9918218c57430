// A library that takes a stream, here cuBLAS, is given one of Sluice's when its task's turn comes.
#include <cublas_v2.h>

#include <cstdio>
#include <sluice/sluice.hpp>
#include <stdexcept>
#include <vector>

namespace {

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

}  // namespace

int main() try {
  if (!sluice::default_runtime().device().is_cuda()) {
    std::puts("skipped: cuBLAS needs a GPU");
    return 0;
  }
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle));
  check(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));

  const sluice::buffer<float> x(std::vector<float>{1, 2, 3});
  const sluice::buffer<float> y(std::vector<float>{4, 5, 6});
  const sluice::scalar<float> product;

  // The function runs later, on a worker, so it captures by value. It queues its work, and need not wait.
  const auto dot = [handle](cudaStream_t stream, int n, const float* a, const float* b, float* out) {
    check(cublasSetStream(handle, stream));
    check(cublasSdot(handle, n, a, 1, b, 1, out));
  };
  // Tasks that name one token take turns, as all that share a handle must.
  const sluice::token handle_turn;
  sluice::on_stream(dot, x.size(), x, y, product, sluice::also(handle_turn));

  std::printf("the dot product is %g\n", product.get());  // If the task threw, this wait throws
  handle_turn.wait();
  check(cublasDestroy(handle));
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
