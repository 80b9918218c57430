// Every floating type follows the same rules for NaN, zeros and infinities.
#include <algorithm>
#include <cmath>
#include <sluice/algorithm.hpp>

#include "algorithms/samples.hpp"

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#endif

namespace sluice::test {
namespace {

using reals = std::vector<float>;
constexpr float quiet_nan = std::numeric_limits<float>::quiet_NaN();

template <class To, class From>
std::vector<To> converted(const std::vector<From>& values) {
  std::vector<To> all;
  all.reserve(values.size());
  for (const From& each : values) all.push_back(static_cast<To>(each));
  return all;
}

template <class T>
buffer<T> buffer_of(const runtime& rt, const reals& values) {
  return buffer<T>(rt, converted<T>(values));
}

/// Tells zeros apart, and takes all NaNs as one.
bool is_alike(float a, float b) { return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b); }

template <class T>
bool are_alike(const std::vector<T>& got, const reals& expected) {
  return std::ranges::equal(converted<float>(got), expected, is_alike);
}

/// Values that `T` holds exactly, with many of each special one.
template <class T>
reals special_values(index_t count) {
  const reals kinds = converted<float>(
      converted<T>(reals{quiet_nan, -quiet_nan, 0.0F, -0.0F, INFINITY, -INFINITY, 1, -1, 0.5F, -6, 3, 12}));
  reals values;
  for (const int each : random_ints(count, 12)) values.push_back(kinds.begin()[each - 1]);
  return values;
}

template <class T, class... Less>
void check_float_sort(const runtime& rt, float direction, Less... less) {
  for (const index_t size : {4, 1000, 100'000}) {
    const reals values = size == 4 ? reals{3, quiet_nan, 1, 2} : special_values<T>(size);
    const auto rank = [&](int at) {
      const float value = values.begin()[at];
      return std::tuple(std::isnan(value), std::isnan(value) ? 0 : direction * value, at);
    };
    std::vector<int> expected = iota(size);
    std::ranges::sort(expected, {}, rank);
    const auto numbers = std::ranges::count_if(values, [](float each) { return !std::isnan(each); });
    reals sorted;
    for (const int at : expected) sorted.push_back(values.begin()[at]);

    const buffer<T> keys = buffer_of<T>(rt, values);
    const buffer<int> order(rt, iota(size));
    sort_by_key(keys, order, less...);
    std::vector<int> got = order.to_vector();
    std::sort(got.begin() + numbers, got.end());
    EXPECT_TRUE(got == expected && are_alike(keys.to_vector(), sorted)) << size << " in direction " << direction;
  }
}

template <class T>
void check_float_order(const runtime& rt) {
  check_float_sort<T>(rt, 1);
  check_float_sort<T>(rt, 1, std::less<T>());
  const auto infinity = static_cast<float>(static_cast<T>(INFINITY));  // The greatest, if the type has none
  for (const index_t size : {5, 50'000}) {
    reals values(static_cast<std::size_t>(size), -0.0F);
    values[1] = values[3] = 0.0F;
    const located<T> first = argmax(buffer_of<T>(rt, values)).get();
    EXPECT_TRUE(first.index == 0 && is_alike(static_cast<float>(first.value), -0.0F));
    values[2] = -quiet_nan;
    values.back() = quiet_nan;
    values[0] = infinity;
    EXPECT_EQ(argmax(buffer_of<T>(rt, values)).get().index, 2);
  }
  const located<T> none = argmax(buffer<T>(rt, 0)).get();
  EXPECT_TRUE(none.index == -1 && static_cast<float>(none.value) == -infinity);
}

template <class T>
void check_float_extrema(const runtime& rt) {
  const auto least = [&](const reals& values) {
    return static_cast<float>(sluice::min(buffer_of<T>(rt, values)).get());
  };
  EXPECT_EQ(least({}), INFINITY);
  for (const index_t size : {2, 50'000}) {
    for (const index_t at : {index_t{0}, size - 1}) {
      for (const float special : {-0.0F, quiet_nan, -quiet_nan, -INFINITY}) {
        reals values(static_cast<std::size_t>(size), 0.0F);
        values.begin()[at] = special;
        EXPECT_TRUE(is_alike(least(values), special)) << special << " at " << at;
      }
    }
  }
  const buffer<T> x =
      buffer_of<T>(rt, {-0.0F, 0.0F, 0.0F, -0.0F, 1, quiet_nan, -quiet_nan, 1, -INFINITY, -INFINITY, INFINITY, 2});
  const segments pairs = segments::uniform(6, 2);
  EXPECT_TRUE(are_alike(segmented_reduce(x, pairs, static_cast<T>(-INFINITY), maximum{}).to_vector(),
                        {0.0F, 0.0F, quiet_nan, quiet_nan, -INFINITY, INFINITY}));
  const reals sums = converted<float>(segmented_logsumexp(x, pairs).to_vector());
  EXPECT_NEAR(sums[0], std::log(2), 0.005);
  EXPECT_TRUE(are_alike(reals(sums.begin() + 2, sums.end()), {quiet_nan, quiet_nan, -INFINITY, INFINITY}));
}

template <class T>
void check_float_runs(const runtime& rt) {
  for (const index_t size : {1, 20'000}) {
    reals values = special_values<T>(size);
    values[0] = quiet_nan;
    reals firsts;
    std::vector<int> lengths;
    for (const float each : values) {
      if (firsts.empty() || firsts.back() != each) {
        firsts.push_back(each);
        lengths.push_back(0);
      }
      ++lengths.back();
    }
    const buffer<T> x = buffer_of<T>(rt, values);
    EXPECT_TRUE(are_alike(sluice::unique(x).to_vector(), firsts));
    const auto [keys, totals, count] = reduce_by_key(x, buffer<int>(rt, std::vector<int>(values.size(), 1)));
    EXPECT_TRUE(are_alike(counted{keys, count}.to_vector(), firsts));
    EXPECT_TRUE((counted{totals, count}.to_vector()) == lengths);
  }
}

template <class T>
void check_float(const runtime& rt) {
  SCOPED_TRACE(sizeof(T));
  check_float_order<T>(rt);
  check_float_sort<T>(rt, -1, std::greater<>());
  check_float_extrema<T>(rt);
  check_float_runs<T>(rt);
  const buffer<T> x = buffer_of<T>(rt, {INFINITY, 2, -INFINITY, quiet_nan, -0.0F, -3});
  EXPECT_EQ(histogram(x, 2, -1e100, 1e100).to_vector(), (std::vector<index_t>{1, 2}));
  const buffer<T> steps(rt, 70'000);
  sluice::iota(steps, static_cast<T>(-1.0F), static_cast<T>(0x1p-15F));
  EXPECT_EQ(static_cast<float>(steps.to_vector()[65'536]), 1);
}

BACKEND_TEST(floats, of_32_bits_follow_the_rules) { check_float<float>(rt); }

#ifdef __CUDACC__
BACKEND_TEST(floats, of_16_bits_follow_the_rules) {
  check_float<__half>(rt);
  check_float_order<__nv_bfloat16>(rt);
}

BACKEND_TEST(floats, of_8_bits_are_ordered_alike) { check_float_order<__nv_fp8_e4m3>(rt); }

BACKEND_TEST(floats, wider_than_double_need_the_cpu) {
  const buffer<long double> x = buffer_of<long double>(rt, {3, quiet_nan, 1});
  if (on == target::cuda) {
    EXPECT_TRUE(throws([&] { sluice::sort(x); }, {"sort", "long double"}));
    EXPECT_TRUE(throws([&] { sum(x); }, {"sum", "long double"}));
    return;
  }
  sluice::sort(x);
  EXPECT_EQ(sum(x.slice(0, 2)).get(), 4);
}
#else
__extension__ using float16 = _Float16;

BACKEND_TEST(floats, of_16_bits_follow_the_rules) { check_float<float16>(rt); }
BACKEND_TEST(floats, of_8_bits_are_ordered_alike) { GTEST_SKIP() << "it needs nvcc"; }
BACKEND_TEST(floats, wider_than_double_follow_the_rules) { check_float<long double>(rt); }
#endif

}  // namespace
}  // namespace sluice::test
