// The handles of cuBLAS, cuSPARSE and cuSOLVER.
#include <sluice/cublas.hpp>
#include <sluice/cusolver.hpp>
#include <sluice/cusparse.hpp>
#include <sluice/loop.hpp>

#include "support/harness.hpp"

namespace sluice::test {
namespace {

using detail::check_status;

void dot_on_device(cudaStream_t /*stream*/, cublasHandle_t blas, view<const double> x, double* product) {
  check_status(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE), "cublasSetPointerMode");
  check_status(cublasDdot(blas, static_cast<int>(x.size()), x.data(), 1, x.data(), 1, product), "cublasDdot");
}

void add_scaled(cudaStream_t /*stream*/, cublasHandle_t blas, double factor, const double* x, view<double> y) {
  check_status(cublasDaxpy(blas, static_cast<int>(y.size()), &factor, x, 1, y.data(), 1), "cublasDaxpy");
}

GPU_TEST(libraries, give_each_call_a_handle_on_its_stream_in_its_first_state) {
  const auto look = [](cudaStream_t stream, cublasHandle_t blas, cusparseHandle_t sparse, cusolverDnHandle_t solver) {
    std::array<cudaStream_t, 3> set{};
    cublasPointerMode_t mode{};
    cublasGetStream(blas, set.data());
    cusparseGetStream(sparse, &set[1]);
    cusolverDnGetStream(solver, &set[2]);
    cublasGetPointerMode(blas, &mode);
    EXPECT_EQ(set, (std::array{stream, stream, stream}));
    EXPECT_EQ(mode, CUBLAS_POINTER_MODE_HOST);
    cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE);
  };
  const token turn(rt);
  for (int i = 0; i < 3; ++i) on_stream(look, cublas, cusparse, cusolver, turn);
  with_stream(cudaStreamPerThread, look, cudaStreamPerThread, cublas, cusparse, cusolver, turn);
}

GPU_TEST(libraries, keep_a_loop_on_the_device_from_its_first_entry) {
  const buffer<double> ones(rt, std::vector(10'000, 1.0));
  const buffer<double> y(rt, 10'000);
  const scalar<double> norm(rt);
  const scalar<bool> done(rt);
  const scalar<index_t> steps = repeat_until(done, 100, [&] {
    on_stream(recordable(add_scaled), cublas, 1.0, ones, y);
    on_stream(dot_on_device, cublas, y, norm);
    for_each(1, [] SLUICE_FN(index_t, double squares, bool& is_large) { is_large = squares > 1e6; }, norm, done);
  });
  EXPECT_EQ(steps.get(), 11);
  EXPECT_EQ(rt.stats().host_driven_loops, uses_graphs() ? 0 : 1);
}

GPU_TEST(replay, holds_calls_of_cublas_from_many_threads) {
  const buffer<double> ones(rt, std::vector(10'000, 1.0));
  on_threads(4, [&](int thread) {
    const buffer<double> y(rt, 10'000);
    const buffer<double> norms(rt, 2);
    for (int step = 0; step < 3000; ++step) {
      on_stream(recordable(add_scaled), cublas, thread + 1.0, ones, y);
      on_stream(recordable(dot_on_device), cublas, y, norms.slice(0, 1));
      on_stream(recordable(add_scaled), cublas, 1.0, norms.slice(0, 1), norms.slice(1, 1));
    }
    EXPECT_EQ(norms.to_vector()[1], 1e4 * (thread + 1) * (thread + 1) * (3000.0 * 3001 * 6001 / 6));
  });
  EXPECT_GT(rt.stats().replayed_tasks, 3000);
}

}  // namespace
}  // namespace sluice::test
