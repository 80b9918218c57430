// cuFFT's planner returns with copies under way on the default stream. The linker sends the library's
// calls here, where that work is made long enough to see.
#include <cuda_runtime_api.h>
#include <cufft.h>

#include <atomic>
#include <thread>

#include "fft/reference.hpp"

namespace sluice::test {
namespace {

std::atomic<bool> planning_lingers = false;
std::atomic<int> lingerings_ended = 0;

void linger(void* /*unused*/) {
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  ++lingerings_ended;
}

GPU_TEST(fft_plans, are_ready_only_when_the_default_stream_has_set_them_up) {
  const buffer<complex<double>> x(rt, 3);
  const buffer<complex<double>> y(rt, 4);
  lingerings_ended = 0;
  planning_lingers = true;
  fft::plan_forward(x, x).wait();
  EXPECT_EQ(lingerings_ended, 1);
  fft::forward(y, y);
  y.wait();
  EXPECT_EQ(lingerings_ended, 2);
  planning_lingers = false;
}

/// Captures a stream that the default stream would have to follow, and expects the capture to survive.
void while_capturing(const std::function<void()>& call) {
  cudaStream_t theirs = nullptr;
  ASSERT_EQ(cudaStreamCreate(&theirs), cudaSuccess);
  ASSERT_EQ(cudaStreamBeginCapture(theirs, cudaStreamCaptureModeGlobal), cudaSuccess);
  EXPECT_NO_THROW(call());
  cudaGraph_t captured = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(theirs, &captured), cudaSuccess);
  EXPECT_EQ(cudaGraphDestroy(captured), cudaSuccess);
  EXPECT_EQ(cudaStreamDestroy(theirs), cudaSuccess);
}

buffer<complex<double>> transformed_ones(const runtime& rt, int length) {
  const buffer<complex<double>> x(rt, length);
  fill(x, {.re = 1, .im = 0});
  fft::forward(x, x);
  return x;
}

GPU_TEST(fft_plans, are_made_after_a_capture_of_a_blocking_stream) {
  for (const int length : {3, 4099, 1 << 16}) {
    buffer<complex<double>> x;
    while_capturing([&] {
      x = transformed_ones(rt, length);
      std::this_thread::sleep_for(std::chrono::milliseconds(300));
    });
    EXPECT_NEAR(x.to_vector()[0].re, length, 1e-6);
  }
}

GPU_TEST(fft_plans, must_be_made_ahead_to_be_awaited_within_such_a_capture) {
  const buffer<complex<double>> planned(rt, 5000);
  fft::plan_forward(planned, planned).wait();
  while_capturing([&] {
    EXPECT_NEAR(transformed_ones(rt, 5000).to_vector()[0].re, 5000, 1e-6);
    EXPECT_TRUE(throws([&] { transformed_ones(rt, 77).wait(); }, {"being captured", "plan_forward"}));
  });
}

}  // namespace
}  // namespace sluice::test

// NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage): the linker's names
extern "C" decltype(cufftMakePlanMany64) __real_cufftMakePlanMany64;
extern "C" cufftResult __wrap_cufftMakePlanMany64(cufftHandle a, int b, long long* c, long long* d, long long e,
                                                  long long f, long long* g, long long h, long long i, cufftType j,
                                                  long long k, size_t* l) {
  const cufftResult status = __real_cufftMakePlanMany64(a, b, c, d, e, f, g, h, i, j, k, l);
  if (sluice::test::planning_lingers)
    EXPECT_EQ(cudaLaunchHostFunc(cudaStreamLegacy, &sluice::test::linger, nullptr), cudaSuccess);
  return status;
}
// NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage)
