// Scans, sorts and selections.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <sluice/algorithm.hpp>

#include "algorithms/samples.hpp"

namespace sluice::test {
namespace {

using ints = std::vector<int>;

struct is_small {
  SLUICE_FN bool operator()(int value) const { return value < 20; }
};

struct by_last_digit {
  SLUICE_FN bool operator()(const affine& a, const affine& b) const { return a.shift % 10 < b.shift % 10; }
};

BACKEND_TEST(scan, agrees_with_the_standard_library) {
  for (const index_t size : awkward_sizes) {
    SCOPED_TRACE(size);
    ints values = random_ints(size, 100);
    const buffer<int> x = misaligned(rt, values);
    sluice::exclusive_scan(
        sluice::inclusive_scan(sluice::transform(x, [] SLUICE_FN(int v) { return v % 2 - v / 2 % 2; })), 7, x);
    for (int& each : values) each = each % 2 - each / 2 % 2;
    std::inclusive_scan(values.begin(), values.end(), values.begin());
    ints expected(values.size());
    std::exclusive_scan(values.begin(), values.end(), expected.begin(), 7);
    EXPECT_TRUE(x.to_vector() == expected);

    std::vector<affine> maps = random_maps(size);
    const buffer<affine> y = misaligned(rt, maps);
    sluice::inclusive_scan(y, compose{}, y);
    const buffer<affine> twice = sluice::exclusive_scan(y, affine{5, 2, 0}, compose{});
    std::partial_sum(maps.begin(), maps.end(), maps.begin(), compose{});
    EXPECT_TRUE(y.to_vector() == maps);
    affine running{5, 2, 0};
    for (affine& each : maps) each = std::exchange(running, compose{}(running, each));
    EXPECT_TRUE(twice.to_vector() == maps);
  }
}

BACKEND_TEST(scan, adds_in_the_type_of_its_output) {
  const buffer<index_t> offsets(rt, 3);
  sluice::inclusive_scan(buffer<int>(rt, ints(3, 1 << 30)), offsets);
  EXPECT_EQ(offsets.to_vector().back(), index_t{3} << 30);
}

/// Where each element of the sorted values comes from.
template <class T, class Less>
ints stable_order(const std::vector<T>& values, Less less) {
  ints order = iota(std::ssize(values));
  std::sort(order.begin(), order.end(),
            [&, at = values.begin()](int a, int b) { return less(at[a], at[b]) || (!less(at[b], at[a]) && a < b); });
  return order;
}

BACKEND_TEST(sort, is_stable_and_agrees_with_the_standard_library) {
  for (const index_t size : awkward_sizes) {
    SCOPED_TRACE(size);
    std::vector<float> keys;
    for (const int each : random_ints(size, 1000)) keys.push_back(static_cast<float>(each - 500) / 4);
    const buffer<float> alone = misaligned(rt, keys);
    const buffer<float> paired = misaligned(rt, keys);
    const buffer<int> order = misaligned(rt, iota(size));
    sluice::sort(alone);
    sort_by_key(paired, order);
    const ints expected = stable_order(keys, std::less<>());
    std::sort(keys.begin(), keys.end());
    EXPECT_TRUE(order.to_vector() == expected && paired.to_vector() == keys && alone.to_vector() == keys);

    std::vector<affine> maps = random_maps(std::min<index_t>(size, 200'000));
    const buffer<affine> x = misaligned(rt, maps);
    sluice::sort(x, by_last_digit{});
    EXPECT_TRUE(std::ranges::equal(x.to_vector(), stable_order(maps, by_last_digit{}), {}, {},
                                   [&](int at) { return maps.begin()[at]; }));
  }
  const buffer<float> x(rt, 4);
  EXPECT_TRUE(throws([&] { sort_by_key(x, buffer<int>(rt, 3)); }, {"sort_by_key", "4", "3"}));
  EXPECT_TRUE(throws([&] { sort_by_key(x, x.as<int>()); }, {"overlaps"}));
}

BACKEND_TEST(sort, puts_nan_last_whatever_its_sign) {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const buffer<float> keys(rt, std::vector<float>{-nan, 2, nan, -INFINITY, -nan, 0.0F, INFINITY, -0.0F});
  const buffer<int> order(rt, iota(8));
  sort_by_key(keys, order);
  ints got = order.to_vector();
  std::sort(got.begin() + 5, got.end());
  EXPECT_EQ(got, (ints{3, 5, 7, 1, 6, 0, 2, 4}));
  EXPECT_EQ(keys.to_vector()[4], INFINITY);
  EXPECT_TRUE(std::isnan(keys.to_vector()[5]));
}

template <class T, class Op>
void check_runs(const runtime& rt, const ints& keys, const std::vector<T>& values, Op op) {
  ints expected_keys;
  std::vector<T> expected;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (i > 0 && keys[i] == keys[i - 1]) {
      expected.back() = op(expected.back(), values[i]);
    } else {
      expected_keys.push_back(keys[i]);
      expected.push_back(values[i]);
    }
  }
  const auto [got_keys, got, count] = reduce_by_key(misaligned(rt, keys), misaligned(rt, values), op);
  EXPECT_TRUE((counted{got_keys, count}.to_vector()) == expected_keys);
  EXPECT_TRUE((counted{got, count}.to_vector()) == expected);
}

BACKEND_TEST(selections, agree_with_the_standard_library) {
  for (const index_t size : awkward_sizes) {
    SCOPED_TRACE(size);
    const ints values = random_ints(size, 50);
    const counted out{buffer<int>(rt, ints(values.size() + 2, -1)), scalar<index_t>(rt, 99)};
    sluice::copy_if(misaligned(rt, values), is_small{}, out);
    ints expected(values.size() + 2, -1);
    EXPECT_EQ(out.count.get(),
              std::copy_if(values.begin(), values.end(), expected.begin(), is_small{}) - expected.begin());
    EXPECT_TRUE(out.items.to_vector() == expected);

    ints keys = random_ints(size, 2);
    std::fill(keys.begin() + size / 3, keys.begin() + size / 2, 7);
    check_runs(rt, keys, values, plus{});
    check_runs(rt, keys, random_maps(size), compose{});
    const counted<int> firsts = sluice::unique(misaligned(rt, keys));
    const auto as_map = [] SLUICE_FN(int key) { return affine{1, static_cast<unsigned>(key), 0}; };
    const counted<affine> first_maps = sluice::unique(sluice::transform(buffer<int>(rt, keys), as_map));
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    EXPECT_TRUE(firsts.to_vector() == keys);
    EXPECT_TRUE(std::ranges::equal(first_maps.to_vector(), keys, {}, {}, as_map));
  }
  const buffer<int> x(rt, 4);
  EXPECT_TRUE(throws([&] { sluice::unique(x, counted{x, scalar<index_t>(rt)}); }, {"unique", "overlaps"}));
  EXPECT_TRUE(throws([&] { sluice::copy_if(x, is_small{}, counted{buffer<int>(rt, 3), scalar<index_t>(rt)}); },
                     {"copy_if", "4", "3"}));
}

GATED_TEST(algorithms, all_return_while_their_input_is_held) {
  const buffer<int> x(rt, ints(100'000, 1));
  const buffer<float> shares(rt, x.size());
  const gate held(on);
  held.hold(x);
  {
    sluice::for_each(x, [] SLUICE_FN(int& value) { value = -value; });
    const buffer<int> twin = x.clone();
    sluice::inclusive_scan(twin, twin);
    const buffer<float> steps =
        sluice::transform(twin, [] SLUICE_FN(int value) { return static_cast<float>(value % 16); });
    sluice::sort(steps);
    const counted<float> kept =
        sluice::copy_if(steps, [] SLUICE_FN(float value) { return value < -7; }, counted{shares, scalar<index_t>(rt)});
    sluice::for_each(kept, [] SLUICE_FN(float& value, const float& total) { value /= total; }, sum(kept));
  }
  EXPECT_TRUE(held.is_shut());
  held.open();
  const std::vector<float> got = shares.to_vector();
  EXPECT_NEAR(std::accumulate(got.begin(), got.end(), 0.0), 1, 1e-6);
  EXPECT_EQ(std::count(got.begin(), got.end(), 0.0F), 50'000);
}

}  // namespace
}  // namespace sluice::test
