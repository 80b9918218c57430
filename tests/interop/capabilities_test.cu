// Each capability of a GPU is masked alone. With SLUICE_TEST_MASK=all, the whole suite runs without any.
#include <sluice/loop.hpp>
#include <sluice/team.hpp>

#include "backends/cuda/capabilities.hpp"
#include "support/gate.hpp"

namespace sluice::test {
namespace {

runtime gpu_without(const char* names) {
  const char* usual = std::getenv("SLUICE_TEST_MASK");
  const std::string before = usual != nullptr ? usual : "";
  setenv("SLUICE_TEST_MASK", names, 1);
  const runtime made = make_runtime(target::cuda);
  setenv("SLUICE_TEST_MASK", before.c_str(), 1);
  return made;
}

struct spread_largest {
  SLUICE_FN void operator()(index_t i, view<const int> u, view<int> v) const {
    v[i] = (u[i - 1] > u[i + 1] ? u[i - 1] : u[i + 1]) + 1;
  }
};

struct count_items {
  SLUICE_FN void operator()(const team& own, index_t k, index_t* totals, index_t items) const {
    const index_t total = own.reduce(items, index_t{0}, plus{}, [](index_t /*i*/) { return index_t{1}; });
    own.once([&] { totals[k] = total; });
  }
};

void check_loops_and_teams(const runtime& rt) {
  for (const index_t size : {5000, 100'000, 3'000'000}) {
    const buffer<int> u(rt, size);
    const buffer<int> v(rt, size);
    iterate(300, stage(range(1, size - 1), spread_largest{}, u, v).reach(1), swap_stage(u, v));
    for (int step = 0; step < 300; ++step) add(u, 1);
    EXPECT_EQ(u.slice(400, size - 800).to_vector(), std::vector<int>(static_cast<std::size_t>(size - 800), 600));

    const buffer<index_t> totals(rt, 3);
    for_each_team(3, size, count_items{}, totals, size);
    EXPECT_EQ(totals.to_vector(), std::vector<index_t>(3, size));
  }
}

void check_managed_memory(const runtime& rt) {
  int* managed = nullptr;
  ASSERT_EQ(cudaMallocManaged(&managed, 2 * sizeof(int)), cudaSuccess);
  {
    const auto x = borrow(rt, managed, 2);
    fill(x, 4);
    on_host([](int* values) { values[1] = 7; }, x);
    add(x, 1);
  }
  EXPECT_EQ(std::vector(managed, managed + 2), (std::vector{5, 8}));
  cudaFree(managed);
}

GPU_TEST(capabilities, may_each_be_absent) {
  for (const char* names : {"pools", "clusters", "large_clusters", "cooperative_launch", "clusters,cooperative_launch",
                            "programmatic_launch", "concurrent_managed_access", "large_shared_memory", "cache"}) {
    SCOPED_TRACE(names);
    const runtime poor = gpu_without(names);
    check_loops_and_teams(poor);
    check_managed_memory(poor);
    poor.wait();
  }
}

GPU_TEST(capabilities, without_concurrent_access_a_host_task_gets_a_copy) {
  const runtime poor = gpu_without("concurrent_managed_access");
  int* managed = nullptr;
  ASSERT_EQ(cudaMallocManaged(&managed, sizeof(int)), cudaSuccess);
  {
    const auto x = borrow(poor, managed, 1);
    on_host([&](const int* seen) { EXPECT_NE(seen, managed); }, x);
  }
  poor.wait();
  cudaFree(managed);
}

TEST(capabilities, are_masked_by_name) {
  const detail::cuda::capabilities rich{.has_pools = true, .largest_cluster = 8, .shared_bytes = 200'000};
  const detail::cuda::capabilities less = masked(rich, "large_clusters,pools");
  EXPECT_TRUE(!less.has_pools && less.largest_cluster == 2 && less.shared_bytes == rich.shared_bytes);
  EXPECT_EQ(masked(rich, "all").largest_cluster, 0);
  EXPECT_EQ(masked(rich, "all").shared_bytes, 49'152);
  EXPECT_TRUE(throws([&] { masked(rich, "pools,pool"); }, {"'pool'"}));
}

}  // namespace
}  // namespace sluice::test
