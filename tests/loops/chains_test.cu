// Launches with no pattern, which share graphs.
#include <array>
#include <random>

#include "support/gate.hpp"

namespace sluice::test {
namespace {

constexpr int cells = 64;

template <int Salt>
__global__ void __launch_bounds__(cells) mix_cells(int* to, const int* from, int step) {
  to[threadIdx.x] = mixed(to[threadIdx.x], from[threadIdx.x], Salt + step);
}

constexpr std::array mixers{mix_cells<0>, mix_cells<1>, mix_cells<2>, mix_cells<3>};

/// Returns the launches that it took.
index_t mix_at_random(const runtime& rt, unsigned seed, int steps) {
  const std::array data{buffer<int>(rt, iota(cells)), buffer<int>(rt, cells), buffer<int>(rt, cells)};
  std::array expected{iota(cells), std::vector<int>(cells), std::vector<int>(cells)};
  std::minstd_rand random(seed);
  const index_t before = rt.stats().launches;
  const gate held;
  held.hold(data[0]);
  for (std::size_t from = 0; steps-- > 0;) {
    const std::size_t salt = random() % mixers.size();
    const std::size_t to = (from + 1 + random() % 2) % data.size();
    const std::size_t count = 1 + random() % cells;
    launch({1, count}, mixers[salt], data[to], data[from], steps);
    for (std::size_t i = 0; i < count; ++i) {
      expected[to][i] = mixed(expected[to][i], expected[from][i], static_cast<int>(salt) + steps);
    }
    from = to;
  }
  held.open();
  for (std::size_t k = 0; k < data.size(); ++k) EXPECT_EQ(data[k].to_vector(), expected[k]);
  return rt.stats().launches - before;
}

GPU_TEST(chains, take_kernels_that_never_repeat) {
  EXPECT_LT(mix_at_random(rt, 1, 5000), 2500);
  EXPECT_EQ(rt.stats().replays, 0);
  EXPECT_GE(mix_at_random(make_runtime(on, {.replay = false}), 1, 5000), 5000);
}

GPU_TEST(chains, take_the_launches_of_different_threads) {
  constexpr int threads = 600;
  const runtime own = make_runtime(on, {.lanes = 2});
  const buffer<int> input(own, iota(cells));
  mix_at_random(own, 1, 200);  // The kernels are now known to be short
  std::vector<buffer<int>> outputs;
  while (outputs.size() < threads) outputs.emplace_back(own, cells);
  own.wait();
  const index_t before = own.stats().launches;
  const gate held;
  held.hold(input);
  on_threads(threads, [&](int k) {
    launch({1, cells}, mixers[static_cast<std::size_t>(k % 4)], outputs[static_cast<std::size_t>(k)], input, k);
  });
  held.open();
  own.wait();
  EXPECT_LT(own.stats().launches - before, threads / 2);
  for (int k = 0; const buffer<int>& each : outputs) {
    EXPECT_EQ(each.to_vector()[5], mixed(0, 5, k % 4 + k));
    ++k;
  }
}

// Whether the launch is in a chain or in a replay, what follows it in the same graph must not run.
GPU_TEST(chains, spoil_what_follows_a_refused_launch) {
  for (const int refused : {40, 41, 42, 47, 1500, 1501}) {
    const runtime own = make_runtime(on, {.lanes = 1});
    const error_log unseen(own);
    const buffer<int> input(own, cells);
    const buffer<int> middle(own, cells);
    const buffer<int> witness(own, cells * 2000);
    const gate held;
    held.hold(input);
    for (int step = 0; step < 2000; ++step) {
      launch({1, step == refused ? 2 * cells : cells}, mix_cells<0>, middle, input, step);
      launch({1, cells}, mix_cells<1>, witness.slice(index_t{cells} * step, cells), middle, step);
    }
    held.open();
    const auto witness_of = [&](int step) { return witness.slice(index_t{cells} * step, cells); };
    EXPECT_NO_THROW(witness_of(refused - 1).wait());
    EXPECT_TRUE(throws([&] { witness_of(refused).wait(); }, {"launch at", "block 128x1x1"})) << refused;
  }
}

__global__ void add_deep_stack(int* total, int step) {
  volatile int ones[2000];
  for (volatile int& each : ones) each = 1;
  *total += ones[step % 2000];
}

__global__ void add_from_shared(int* total, int /*step*/) {
  extern __shared__ int room[];
  room[20'000] = 1;
  *total += room[20'000];
}

__global__ void add_plainly(int* total, int /*step*/) { ++*total; }

GPU_TEST(chains, give_each_kernel_the_resources_that_it_needs) {
  const scalar<int> total(rt);
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): tests repeat
  for (int step = 0; step < 3000; ++step) {
    const auto choice = random() % 8;
    launch({1, 1, choice == 0 ? 100'000 : 0},
           choice == 0 ? add_from_shared : (choice == 1 ? add_deep_stack : add_plainly), total, step);
  }
  EXPECT_EQ(total.get(), 3000);
}

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
#define IN_PAIRS __cluster_dims__(2, 1, 1)
#else
#define IN_PAIRS
#endif

__device__ void add_cluster_size([[maybe_unused]] int* total) {
#if __CUDA_ARCH__ >= 900
  if (blockIdx.x == 0) *total += static_cast<int>(__clusterSizeInBlocks());
#endif
}

__global__ void IN_PAIRS add_in_pairs(int* total) { add_cluster_size(total); }
__global__ void add_singly(int* total) { add_cluster_size(total); }

GPU_TEST(chains, keep_each_kernels_own_cluster_size) {
  cudaFuncAttributes compiled{};
  ASSERT_EQ(cudaFuncGetAttributes(&compiled, add_singly), cudaSuccess);
  if (compiled.ptxVersion < 90) GTEST_SKIP() << "it needs clusters";
  const scalar<int> total(rt);
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): tests repeat
  int expected = 0;
  for (int step = 0; step < 3000; ++step) {
    const bool is_paired = random() % 50 == 0;
    launch({is_paired ? 2 : 3 + step % 2, 1}, is_paired ? add_in_pairs : add_singly, total);
    expected += is_paired ? 2 : 1;
  }
  EXPECT_EQ(total.get(), expected);
  EXPECT_LT(rt.stats().launches, 2000);
}

}  // namespace
}  // namespace sluice::test
