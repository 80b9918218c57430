// Sluice shares names with the standard algorithms, and lookup must never take a call meant for the other.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <sluice/algorithm.hpp>

namespace {

sluice::runtime on_cpu() { return sluice::runtime({.device = sluice::device::cpu}); }

TEST(lookup, finds_std_by_arguments_that_are_sluice_types) {
  const sluice::runtime rt = on_cpu();
  std::vector<sluice::buffer<int>> from(3);
  std::vector<sluice::buffer<int>> to(3);
  fill(from.begin(), from.end(), sluice::buffer<int>(rt, 5));
  copy(from.begin(), from.end(), to.begin());
  sluice::index_t total = 0;
  for_each(to.begin(), to.end(), [&](const sluice::buffer<int>& x) { total += x.size(); });
  EXPECT_EQ(total, 15);

  const std::vector<sluice::range> parts{{2, 4}, {1, 3}, {5, 9}};
  const auto hull = [](sluice::range a, sluice::range b) {
    return sluice::range(std::min(a.first, b.first), std::max(a.last, b.last));
  };
  EXPECT_EQ(reduce(parts.begin(), parts.end(), parts.front(), hull).last, 9);
}

TEST(lookup, tells_std_from_sluice_with_both_namespaces_open) {
  using namespace std;
  using namespace sluice;
  vector<int> from(4);
  vector<int> to(4);
  fill(from.begin(), from.end(), 2);
  for_each(from.data(), from.data() + from.size(), [](int& value) { ++value; });
  copy(from.begin(), from.end(), to.begin());
  EXPECT_EQ(reduce(to.begin(), to.end()), 12);

  const runtime rt = on_cpu();
  const buffer<int> x(rt, 4);
  buffer<int> y(rt, 4);
  buffer<int> z;
  fill(x, 5);
  for_each(x.size(), [](index_t i, view<int> values) { ++values[i]; }, x);
  copy(x, y);
  swap(y, z);
  EXPECT_TRUE(y.empty());
  EXPECT_EQ(z.to_vector(), vector<int>(4, 6));
}

}  // namespace
