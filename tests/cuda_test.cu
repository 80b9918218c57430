// What only a GPU has: users' kernels, streams, and its kinds of memory.
#include <cublas_v2.h>

#include <algorithm>
#include <numeric>

#include "backends/cuda/capabilities.hpp"
#include "support/gate.hpp"

namespace sluice::test {
namespace {

using ints = std::vector<int>;

__global__ void add_scaled(int* to, const int* __restrict__ from, int count, float factor) {
  const unsigned block = blockIdx.y * gridDim.x + blockIdx.x;
  if (const auto i = static_cast<int>(block * blockDim.x + threadIdx.x); i < count) {
    to[i] += static_cast<int>(factor * static_cast<float>(from[i]));
  }
}

struct legacy_parameters {
  const int* in;
  int* total;
  int count;
};

__global__ void sum_through_shared(legacy_parameters p) {
  extern __shared__ int held[];
  for (int i = 0; i < p.count; ++i) held[i] = p.in[i];
  for (int i = 0; i < p.count; ++i) *p.total += held[i];
}

__global__ void add_slowly(int* to, int amount) {
  for (int nap = 0; nap < 100; ++nap) __nanosleep(100'000);
  *to += amount;
}

__global__ void nothing() {}

GPU_TEST(launch, runs_a_kernel_unchanged) {
  const buffer<int> x(rt, iota(1000));
  const buffer<int> y(rt, 1000);
  launch({4, 256}, add_scaled, y, x, x.size(), 2);
  launch({dim3(2, 2), dim3(256)}, add_scaled, y, x, 1000, -1.0);
  launch({.grid = {2, 2}, .block = 256U}, add_scaled, y, x, 0, 1);
  launch({0, 256}, add_scaled, y, x, 1000, 1);
  launch({1, 1}, nothing, also(y));
  EXPECT_EQ(y.to_vector(), iota(1000));
  EXPECT_TRUE(throws([&] { launch({-1, 256}, add_scaled, y, x, 1, 1); }, {"launch", "-1"}));
}

GPU_TEST(launch, packs_a_struct_and_gets_much_shared_memory) {
  const buffer<int> x(rt, iota(20'000));
  const scalar<int> total(rt);
  launch({1, 1, 20'000 * sizeof(int)}, sum_through_shared, pack<legacy_parameters>(x, total, x.size()));
  EXPECT_EQ(total.get(), 199'990'000);
}

GPU_TEST(launch, reports_its_own_failure_and_no_one_elses) {
  void* none = nullptr;
  ASSERT_EQ(cudaMalloc(&none, std::size_t{1} << 60U), cudaErrorMemoryAllocation);
  ints memory = iota(101);
  const auto x = borrow(rt, memory);
  EXPECT_EQ(total_of(rt, x).get(), 5050);
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);

  const buffer<int> y(rt, 101);
  launch({1, 4096}, add_scaled, y, x, 101, 1);
  const int launched_at = __LINE__ - 1;
  bool ran = false;
  on_host([&ran](const int*) { ran = true; }, y);
  EXPECT_TRUE(throws([&] { y.wait(); }, {"launch", line(launched_at), "4096"}));
  EXPECT_FALSE(ran);
  EXPECT_EQ(total_of(rt, x).get(), 5050);
}

GPU_TEST(on_stream, orders_queued_work_between_tasks) {
  const buffer<int> x(rt, 1);
  for (int i = 0; i < 5; ++i) {
    mix(x, x, 1);
    on_stream([](cudaStream_t stream, int* to) { add_slowly<<<1, 1, 0, stream>>>(to, 2); }, x);
  }
  int expected = 0;
  for (int i = 0; i < 5; ++i) expected = mixed(expected, expected, 1) + 2;
  EXPECT_EQ(x.to_vector()[0], expected);
}

GPU_TEST(on_stream, calls_cublas) {
  cublasHandle_t handle = nullptr;
  ASSERT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
  cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
  const token library(rt);
  const buffer<float> x(rt, std::vector<float>(1000, 2));
  const scalar<float> dot(rt);
  on_stream(
      [handle](cudaStream_t stream, view<const float> v, float* out) {
        cublasSetStream(handle, stream);
        cublasSdot(handle, static_cast<int>(v.size()), v.data(), 1, v.data(), 1, out);
      },
      x, dot, also(library));
  EXPECT_EQ(dot.get(), 4000);
  cublasDestroy(handle);
}

GPU_TEST(on_stream, fails_on_an_exception_or_a_cuda_error) {
  const buffer<int> x(rt, 1);
  on_stream([](cudaStream_t, int*) { throw std::runtime_error("no luck"); }, x);
  EXPECT_TRUE(throws([&] { x.wait(); }, {"on_stream", "no luck"}));
  on_stream([](cudaStream_t stream, int*) { nothing<<<1, 4096, 0, stream>>>(); }, discard(x));
  EXPECT_TRUE(throws([&] { x.wait(); }, {"on_stream", line(__LINE__ - 1), "invalid"}));
}

GPU_TEST(on_stream, holds_only_its_own_lane) {
  const gate held;
  on_stream([pass = held.passage()](cudaStream_t) { pass(); }, also(token(rt)));
  EXPECT_EQ(total_of(rt, buffer<int>(rt, iota(5))).get(), 10);
  EXPECT_TRUE(held.is_shut());

  const runtime narrow = make_runtime(on, {.lanes = 1});
  const buffer<int> x(narrow, 1);
  on_stream(
      [&](cudaStream_t stream, int* to) {
        const buffer<int> inner(narrow, iota(5));
        with_stream(
            nullptr,
            [&](const int*) { add_slowly<<<1, 1, 0, stream>>>(to, static_cast<int>(total_of(narrow, inner).get())); },
            inner);
      },
      x);
  EXPECT_EQ(x.to_vector()[0], 10);
}

GPU_TEST(with_stream, joins_a_stream_that_may_then_die) {
  const buffer<int> x(rt, 1);
  int expected = 0;
  for (const int kind : {0, 1, 2}) {
    cudaStream_t own = kind == 0 ? nullptr : cudaStreamPerThread;
    if (kind == 2) ASSERT_EQ(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking), cudaSuccess);
    launch({1, 1}, add_slowly, x, 1);
    mix(x, x, 3);
    bool ran = false;
    with_stream(
        own,
        [&](int* to) {
          add_slowly<<<1, 1, 0, own>>>(to, 2);
          ran = true;
        },
        x);
    EXPECT_TRUE(ran);
    if (kind == 2) cudaStreamDestroy(own);
    mix(x, x, 4);
    expected = mixed(expected + 1, expected + 1, 3) + 2;
    expected = mixed(expected, expected, 4);
  }
  EXPECT_EQ(x.to_vector()[0], expected);
}

GPU_TEST(with_stream, waits_for_issue_and_not_for_results) {
  const buffer<int> x(rt, 1);
  const gate held(target::cuda_slow);
  held.hold(x);
  with_stream(cudaStreamPerThread, [](int*) {}, x);
  EXPECT_TRUE(held.is_shut());
}

GPU_TEST(with_stream, passes_failures_on) {
  const buffer<int> x(rt, 1);
  EXPECT_THROW(with_stream(nullptr, [](int*) { throw std::logic_error("no luck"); }, x), std::logic_error);
  EXPECT_TRUE(throws([&] { with_stream(nullptr, [](int*) { FAIL(); }, x); }, {"with_stream", "no luck"}));
}

void check_borrow(const runtime& rt, int* memory, int count) {
  const auto bytes = static_cast<std::size_t>(count) * sizeof(int);
  ints seen = iota(count);
  ASSERT_EQ(cudaMemcpy(memory, seen.data(), bytes, cudaMemcpyDefault), cudaSuccess);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  const auto x = borrow(rt, memory, count);
  add(x, 1);
  on_host([](std::span<int> values) { std::iota(values.begin(), values.end(), values[0] + 1); }, x);
  const buffer<int> twin = x.clone();
  add(twin, 1);
  copy(twin, x);
  add(x, 1);
  EXPECT_TRUE(x.to_vector() == iota(count, 4));
  x.wait();
  ASSERT_EQ(cudaMemcpy(seen.data(), memory, bytes, cudaMemcpyDefault), cudaSuccess);
  EXPECT_TRUE(seen == iota(count, 4));
}

GPU_TEST(borrow, takes_pinned_managed_and_device_memory) {
  for (const int count : {100, 1'000'003}) {
    const auto bytes = static_cast<std::size_t>(count) * sizeof(int);
    int* pinned = nullptr;
    int* managed = nullptr;
    int* on_device = nullptr;
    ASSERT_EQ(cudaMallocHost(&pinned, bytes), cudaSuccess);
    ASSERT_EQ(cudaMallocManaged(&managed, bytes), cudaSuccess);
    ASSERT_EQ(cudaMalloc(&on_device, bytes), cudaSuccess);
    for (int* memory : {pinned, managed, on_device}) check_borrow(rt, memory, count);

    const runtime cpu = make_runtime(target::cpu);
    check_borrow(cpu, managed, count);
    EXPECT_TRUE(throws([&] { (void)borrow(cpu, on_device, count); }, {"borrow", "GPU's memory"}));
    cudaFreeHost(pinned);
    cudaFree(managed);
    cudaFree(on_device);
  }
}

GPU_TEST(borrow, prefetches_managed_memory) {
  constexpr std::size_t count = 1U << 20U;
  int* managed = nullptr;
  ASSERT_EQ(cudaMallocManaged(&managed, count * sizeof(int)), cudaSuccess);
  add(borrow(rt, managed, count).slice(0, count), 1);
  int went_to = -5;
  ASSERT_EQ(cudaMemRangeGetAttribute(&went_to, sizeof went_to, cudaMemRangeAttributeLastPrefetchLocation, managed,
                                     count * sizeof(int)),
            cudaSuccess);
  EXPECT_EQ(went_to, detail::cuda::capabilities_of(0).has_concurrent_managed_access ? 0 : cudaInvalidDeviceId);
  cudaFree(managed);
}

GPU_TEST(memory, comes_from_a_private_pool_that_trim_empties) {
  constexpr std::size_t size = std::size_t{1} << 30U;
  const auto free_bytes = [] {
    std::size_t available = 0;
    std::size_t total = 0;
    EXPECT_EQ(cudaMemGetInfo(&available, &total), cudaSuccess);
    return available;
  };
  buffer<char>(rt, size).wait();
  const std::size_t cached = free_bytes();
  rt.trim();
  EXPECT_GE(free_bytes(), cached + size / 2);

  cudaMemPool_t default_pool = nullptr;
  std::uint64_t most_reserved = 1;
  ASSERT_EQ(cudaDeviceGetDefaultMemPool(&default_pool, 0), cudaSuccess);
  ASSERT_EQ(cudaMemPoolGetAttribute(default_pool, cudaMemPoolAttrReservedMemHigh, &most_reserved), cudaSuccess);
  EXPECT_EQ(most_reserved, 0);
}

GPU_TEST(runtime, leaves_another_threads_capture_whole) {
  cudaStream_t own = nullptr;
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking), cudaSuccess);
  ASSERT_EQ(cudaStreamBeginCapture(own, cudaStreamCaptureModeGlobal), cudaSuccess);
  on_threads(1, [&](int) { EXPECT_EQ(total_of(rt, buffer<int>(rt, ints(1'000'000, 1))).get(), 1'000'000); });
  EXPECT_EQ(cudaStreamEndCapture(own, &graph), cudaSuccess);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(own);
}

}  // namespace
}  // namespace sluice::test
