// Loops with what only a GPU has: users' kernels, stream calls, and other threads that call CUDA.
#include <cublas_v2.h>

#include <sluice/loop/repeat_until.hpp>
#include <thread>

#include "api/start.hpp"
#include "support/gate.hpp"

namespace sluice::test {
namespace {

struct increment {
  int amount;
  int unused[200];  // Too large for a table
};

template <int Cycles>
__global__ void add_through_shared(int* to, int amount) {
  extern __shared__ int kept[];
  for (const long long began = clock64(); clock64() - began < Cycles;) __nanosleep(100);
  kept[threadIdx.x] = amount;
  to[blockIdx.x * blockDim.x + threadIdx.x] += kept[threadIdx.x];
}

struct add_increment {
  SLUICE_FN void operator()(index_t i, int* to, const increment& by) const { to[i] += by.amount; }
};

using blas_handle = std::unique_ptr<cublasContext, decltype(&cublasDestroy)>;

blas_handle make_blas() {
  cublasHandle_t made = nullptr;
  if (cublasCreate(&made) != CUBLAS_STATUS_SUCCESS) throw error("cublasCreate");
  return {made, &cublasDestroy};
}

void add_with_blas(cudaStream_t stream, cublasHandle_t blas, view<const float> x, float* y, float factor) {
  if (cublasSetStream(blas, stream) != CUBLAS_STATUS_SUCCESS ||
      cublasSaxpy(blas, static_cast<int>(x.size()), &factor, x.data(), 1, y, 1) != CUBLAS_STATUS_SUCCESS) {
    throw error("cublasSaxpy");
  }
}

void add_on_the_host(cudaStream_t stream, int* x) {
  int value = 0;
  cudaMemcpyAsync(&value, x, sizeof value, cudaMemcpyDefault, stream);
  if (cudaStreamSynchronize(stream) != cudaSuccess) throw error("cudaStreamSynchronize");
  ++value;
  cudaMemcpyAsync(x, &value, sizeof value, cudaMemcpyDefault, stream);
}

GPU_TEST(replay, covers_users_kernels_large_arguments_copies_and_fills) {
  const runtime own = make_runtime(on, {.lanes = 1, .shuffle = 1});  // With a seed, times do not count
  const buffer<int> x(own, 1 << 17);
  const buffer<int> y(own, 1 << 17);
  const gate held;
  held.hold(x);
  for (int step = 0; step < 1000; ++step) {
    launch({512, 256, 60'000}, add_through_shared<0>, x, step);
    copy(x, y);
    fill(x, step);
    for_each(y.size(), add_increment{}, y, increment{.amount = step, .unused = {}});
    copy(y, x);
  }
  held.open();
  EXPECT_TRUE(x.to_vector() == std::vector(1 << 17, 999'000));
  EXPECT_GT(own.stats().replayed_tasks, 4000);
}

GPU_TEST(replay, blames_a_launch_that_cuda_refuses) {
  const buffer<int> x(rt, 4096);
  const buffer<int> y(rt, 10);
  for (int step = 0; step < 1000; ++step) {
    launch({1, 4096, 4096 * sizeof(int)}, add_through_shared<0>, x, 1);
    add(y, 1);
  }
  EXPECT_TRUE(throws([&] { x.wait(); }, {line(__LINE__ - 3), "block 4096x1x1"}));
  EXPECT_EQ(y.to_vector(), std::vector(10, 1000));

  const scalar<bool> done(rt);
  repeat_until(done, 5, [&] { launch({1, 4096}, add_through_shared<0>, y, 1); });
  EXPECT_TRUE(throws([&] { y.wait(); }, {"repeat_until at", "launch at", "block 4096x1x1"}));
}

GPU_TEST(replay, takes_new_grids_blocks_and_shared_memory) {
  const buffer<int> x(rt, 1 << 16);
  std::vector<int> expected(1 << 16);
  // A graph that needs many new sizes is used only while the device is busy, so each kernel outlasts a launch.
  const gate held;
  held.hold(x);
  for (int step = 0; step < 3000; ++step) {
    const int blocks = 1 + step * 7 % 61;
    const int threads = 32 * (1 + step % 31);
    launch({blocks, threads, 4096 + 32 * step}, add_through_shared<24'000>, x, 1);
    for (int& each : std::span(expected).first(static_cast<std::size_t>(blocks) * static_cast<std::size_t>(threads)))
      ++each;
  }
  held.open();
  EXPECT_TRUE(x.to_vector() == expected);
  EXPECT_GT(rt.stats().replayed_tasks, 1500);
}

GPU_TEST(replay, blames_a_launch_that_has_grown_too_large) {
  for (const launch_config& refused :
       std::vector<launch_config>{{1, 2048, 8192}, {{1, 70'000}, 32, 128}, {1, 32, 1 << 20}}) {
    const runtime own = make_runtime(on, {.lanes = 1, .shuffle = 1});
    const buffer<int> x(own, 2048);
    const gate held;
    held.hold(x);
    for (int step = 0; step < 1000; ++step)
      launch(step == 700 ? refused : launch_config{1, 32, 128}, add_through_shared<0>, x, 1);
    held.open();
    EXPECT_TRUE(throws([&] { x.wait(); }, {"launch at", "with grid"}));

    const buffer<int> y(own, 32);
    const index_t replayed = own.stats().replayed_tasks;
    const gate held_again;
    held_again.hold(y);
    for (int step = 0; step < 1000; ++step) launch({1, 32, 128}, add_through_shared<0>, y, 1);
    held_again.open();
    EXPECT_EQ(y.to_vector(), std::vector(32, 1000));
    EXPECT_GT(own.stats().replayed_tasks, replayed);
  }
}

GPU_TEST(replay, patches_a_node_whose_arguments_come_back) {
  const runtime own = make_runtime(on, {.lanes = 1, .shuffle = 1});
  const buffer<int> x(own, 32);
  int total = 0;
  for (int step = 0; step < 500; ++step) {
    const int amount = step / 3 % 2;
    launch({1, 32, 128}, add_through_shared<0>, x, amount);
    total += amount;
    ASSERT_EQ(x.to_vector(), std::vector(32, total));
  }
  EXPECT_GT(own.stats().replays, 0);
}

GPU_TEST(round_trip, leaves_the_waiting_threads_error_and_capture_alone) {
  const buffer<int> x(rt, 32);
  cudaStream_t theirs = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&theirs, cudaStreamNonBlocking), cudaSuccess);
  for (int step = 1; step <= 40; ++step) {
    const cudaError_t pending = step % 2 == 0 ? cudaSetDevice(-1) : cudaSuccess;
    ASSERT_EQ(cudaStreamBeginCapture(theirs, cudaStreamCaptureModeGlobal), cudaSuccess);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));  // The dispatcher goes to sleep
    add(x, 1);
    EXPECT_EQ(x.to_vector()[0], step);
    cudaGraph_t captured = nullptr;
    ASSERT_EQ(cudaStreamEndCapture(theirs, &captured), cudaSuccess);
    cudaGraphDestroy(captured);
    EXPECT_EQ(cudaGetLastError(), pending);
  }
  cudaStreamDestroy(theirs);
}

GPU_TEST(replay, is_not_upset_by_a_thread_that_allocates_and_synchronises) {
  // With a seed, steps that the other thread holds up do not look too long to replay.
  const runtime own = make_runtime(on, {.lanes = 2, .shuffle = 1});
  std::atomic<int> errors = 0;
  std::jthread other([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      void* memory = nullptr;
      if (cudaMalloc(&memory, 1 << 20) != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess ||
          cudaFree(memory) != cudaSuccess)
        ++errors;
    }
  });
  const scalar<bool> done(own);
  for (int round = 0; round < 200; ++round) {
    const buffer<int> x(own, 100);
    for (int step = 0; step < 100; ++step) add(x, 1);
    ASSERT_EQ(x.to_vector()[0], 100);
    repeat_until(done, 100, [&] { add(x, 1); });
    ASSERT_EQ(x.to_vector()[0], 200);
  }
  other = {};
  EXPECT_EQ(errors, 0);
  EXPECT_GT(own.stats().replays, 0);
}

GPU_TEST(replay, goes_on_around_stream_calls) {
  const blas_handle blas = make_blas();
  const buffer<float> ones(rt, std::vector(100, 1.0F));
  const buffer<float> sums(rt, 100);
  const buffer<int> x(rt, 1);
  for (int step = 0; step < 300; ++step) {
    for (int k = 0; k < 12; ++k) add(x, 1);
    on_stream(add_with_blas, blas.get(), ones, sums, 2.0F);
    on_stream(add_on_the_host, x);
  }
  EXPECT_EQ(x.to_vector()[0], 300 * 13);
  EXPECT_EQ(sums.to_vector(), std::vector(100, 600.0F));
  EXPECT_GT(rt.stats().replayed_tasks, 2000);
}

GPU_TEST(repeat_until, captures_stream_calls_beside_users_kernels) {
  const runtime own = make_runtime(on, {.lanes = 1});
  const blas_handle blas = make_blas();
  const buffer<float> ones(own, std::vector(100, 1.0F));
  on_stream(add_with_blas, blas.get(), ones, ones.clone(), 0.0F);
  for (int round = 1; round <= 5; ++round) {
    const buffer<float> sums(own, 100);
    const buffer<int> x(own, 32);
    const scalar<bool> done(own);
    const auto steps = repeat_until(done, 100, [&] {
      launch({1, 32, 128}, add_through_shared<0>, x, round);
      on_stream(add_with_blas, blas.get(), ones, sums, static_cast<float>(round));
      test_reached(x, 17 * round, done);
    });
    EXPECT_EQ(steps.get(), 17);
    EXPECT_EQ(sums.to_vector(), std::vector(100, 17.0F * static_cast<float>(round)));
  }
  EXPECT_EQ(own.stats().host_driven_loops, 0);
  EXPECT_EQ(own.stats().graphs_built, 1);
}

GPU_TEST(repeat_until, is_driven_from_the_host_when_a_capture_fails) {
  const scalar<bool> done(rt);
  for (int round = 0; round < 4; ++round) {
    const buffer<int> x(rt, 1);
    const buffer<int> numbers(rt, 1);
    const auto steps = repeat_until(done, 100, [&](const scalar<index_t>& step) {
      on_stream(add_on_the_host, x);
      add_step(numbers, step);
      test_reached(x, 11, done);
    });
    EXPECT_EQ(steps.get(), 11);
    EXPECT_EQ(numbers.to_vector()[0], 55);
  }
  EXPECT_EQ(rt.stats().host_driven_loops, 4);

  const buffer<int> x(rt, 1);
  repeat_until(done, 5, [&] { on_stream([](cudaStream_t, int*) { throw std::runtime_error("planned"); }, x); });
  EXPECT_TRUE(throws([&] { x.wait(); }, {"on_stream at", "planned"}));
  const auto with_text = [&] { on_stream([](cudaStream_t, const std::string&) {}, std::string("text"), also(x)); };
  EXPECT_TRUE(throws([&] { repeat_until(done, 5, with_text); }, {"capture it"}));
}

}  // namespace
}  // namespace sluice::test
