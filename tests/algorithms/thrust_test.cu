#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/scan.h>
#include <thrust/universal_vector.h>

#include <sluice/thrust.hpp>

#include "support/gate.hpp"

namespace sluice::test {
namespace {

template <class T>
struct managed_allocator {
  using value_type = T;

  T* allocate(std::size_t count) {
    T* memory = nullptr;
    if (cudaMallocManaged(&memory, count * sizeof(T)) != cudaSuccess) throw std::bad_alloc();
    return memory;
  }
  void deallocate(T* memory, std::size_t /*count*/) { cudaFree(memory); }
  template <class U>
  bool operator==(const managed_allocator<U>& /*other*/) const {
    return true;
  }
};

template <class Container>
void check_container(const runtime& rt) {
  Container values(1000, 1);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  const auto x = borrow(rt, values);
  const gate held;
  held.hold(x);
  add(x, 2);
  EXPECT_TRUE(held.is_shut());
  held.open();
  x.wait();
  EXPECT_EQ(static_cast<int>(values[999]), 3);
}

GPU_TEST(borrow, takes_containers_with_any_allocator) {
  check_container<std::vector<int, managed_allocator<int>>>(rt);
  check_container<thrust::universal_vector<int>>(rt);
  check_container<thrust::device_vector<int>>(rt);
  check_container<thrust::host_vector<int>>(rt);
}

GPU_TEST(thrust_policy, takes_its_scratch_from_the_runtime_and_reuses_it) {
  const buffer<int> x(rt, std::vector<int>(1'000'000, 0));
  fill(x.slice(999'997, 1), 1);
  std::vector<index_t> live;
  on_stream(
      [&](cudaStream_t stream, view<int> v) {
        for (int round = 0; round < 3; ++round) {
          thrust::inclusive_scan(thrust_policy(stream), v.begin(), v.end(), v.begin());
          live.push_back(rt.stats().live_bytes);
        }
      },
      x);
  EXPECT_EQ(x.slice(999'996, 4).to_vector(), (std::vector{0, 1, 3, 6}));
  EXPECT_GT(live.at(0), 4'000'000);
  EXPECT_EQ(live.at(2), live.at(0));
}

}  // namespace
}  // namespace sluice::test
