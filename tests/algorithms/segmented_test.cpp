#include <algorithm>
#include <numeric>
#include <sluice/algorithm/segmented.hpp>

#include "algorithms/samples.hpp"

namespace sluice::test {
namespace {

using indices = std::vector<index_t>;

indices offsets_of(const indices& lengths, index_t first = 0) {
  indices offsets{first};
  for (const index_t each : lengths) offsets.push_back(offsets.back() + each);
  return offsets;
}

segments ragged(const runtime& rt, const indices& offsets) {
  return segments::from_offsets(buffer<index_t>(rt, offsets));
}

indices sums_of(const std::vector<int>& values, const indices& offsets, index_t init) {
  indices sums;
  for (std::size_t k = 1; k < offsets.size(); ++k) {
    sums.push_back(std::accumulate(values.begin() + offsets[k - 1], values.begin() + offsets[k], init));
  }
  return sums;
}

BACKEND_TEST(segmented, sums_ones_however_they_are_cut) {
  constexpr index_t total = 1 << 24;
  const buffer<float> ones(rt, total, no_init);
  fill(ones, 1);
  for (const index_t count : {1, 4, 1 << 22}) {
    const auto sums = segmented_reduce(ones, segments::uniform(count, total / count), 0.0F, plus{}).to_vector();
    EXPECT_EQ(std::count(sums.begin(), sums.end(), static_cast<float>(total) / static_cast<float>(count)), count);
  }
  indices lengths(200'001);
  for (std::size_t k = 0; k < lengths.size(); ++k) lengths[k] = static_cast<index_t>(k % 3);
  lengths[77'777] += total - offsets_of(lengths).back();
  const auto sums = segmented_reduce(ones, ragged(rt, offsets_of(lengths)), 0.0F, plus{}).to_vector();
  EXPECT_TRUE(indices(sums.begin(), sums.end()) == lengths);
}

BACKEND_TEST(segmented, agrees_with_plain_loops_and_pads_nothing) {
  const stranger_count strangers(rt);
  for (const index_t width : {0, 1, 3, 8, 17, 100, 513, 4097, 8193, 70'001}) {
    for (const index_t count : {index_t{0}, index_t{1}, index_t{7}, 3'000'000 / (width + 9)}) {
      const std::vector<int> values = random_ints(count * width, 100);
      const buffer<int> x = misaligned(rt, values);
      const indices offsets = offsets_of(indices(static_cast<std::size_t>(count), width));
      for (const segments& cuts : {segments::uniform(count, width), ragged(rt, offsets)}) {
        ASSERT_TRUE(segmented_reduce(x, cuts, index_t{3}, strangers.op).to_vector() == sums_of(values, offsets, 3))
            << count << " x " << width;
      }
    }
  }
  for (const int most_bits : {4, 9, 14, 19}) {
    indices lengths;
    for (const int each : random_ints(most_bits > 10 ? 70 : 3000, 1 << 20))
      lengths.push_back(each % (1 << (each / 7 % (most_bits + 1))));
    const indices offsets = offsets_of(lengths, 5000);
    const std::vector<int> values = random_ints(offsets.back() + 5000, 100);
    ASSERT_TRUE(segmented_reduce(misaligned(rt, values), ragged(rt, offsets), index_t{3}, strangers.op).to_vector() ==
                sums_of(values, offsets, 3))
        << most_bits;
  }
  EXPECT_EQ(strangers.get(), 0);
}

BACKEND_TEST(segmented, transforms_with_the_segments_number) {
  const buffer<int> x(rt, std::vector(30'000, 2));
  const buffer<index_t> out(rt, 3);
  const auto weigh = [] SLUICE_FN(int value, index_t segment) { return value * segment; };
  segmented_transform_reduce(x, segments::uniform(3, 10'000), index_t{0}, plus{}, weigh, out);
  EXPECT_EQ(out.to_vector(), (indices{0, 20'000, 40'000}));
  segmented_transform_reduce(x, ragged(rt, {0, 5, 29'999, 30'000}), index_t{0}, plus{}, weigh, out);
  EXPECT_EQ(out.to_vector(), (indices{0, 59'988, 4}));
}

template <class T>
void check_logsumexp(const runtime& rt, T tolerance) {
  constexpr T inf = std::numeric_limits<T>::infinity();
  constexpr T no_number = std::numeric_limits<T>::quiet_NaN();
  const std::vector<T> special{-inf, -inf, /**/ 1, inf, inf, /**/ -inf, 5, /**/ 1, no_number, inf, /**/ no_number};
  const auto got = segmented_logsumexp(buffer<T>(rt, special), ragged(rt, {0, 0, 2, 5, 7, 10, 11})).to_vector();
  EXPECT_EQ(std::vector(got.begin(), got.begin() + 4), (std::vector<T>{-inf, -inf, inf, 5}));
  EXPECT_TRUE(std::isnan(got[4]) && std::isnan(got[5]));

  for (const index_t width : {8, 1000, 100'003}) {
    std::vector<T> values;
    for (const int each : random_ints(5 * width, 4000)) values.push_back(static_cast<T>(each) / 100 + 1000);
    const auto sums = segmented_logsumexp(misaligned(rt, values), segments::uniform(5, width)).to_vector();
    for (index_t k = 0; k < 5; ++k) {
      const long double exact = std::accumulate(values.begin() + k * width, values.begin() + (k + 1) * width, 0.0L,
                                                [](long double sum, long double each) { return sum + std::exp(each); });
      EXPECT_NEAR(sums[static_cast<std::size_t>(k)], static_cast<double>(std::log(exact)), tolerance);
    }
  }
}

BACKEND_TEST(segmented, logsumexp_is_scipys) {
  check_logsumexp<float>(rt, 2e-4F);
  check_logsumexp<double>(rt, 1e-12);
}

BACKEND_TEST(segmented, refuses_bad_cuts) {
  const buffer<float> x(rt, 10'000);
  for (const indices& bad :
       {indices{0, 9000, 10, 10'000}, indices{0, 1, index_t{1} << 50}, indices{0, 1, -(index_t{1} << 50)}}) {
    const auto sums = segmented_reduce(x, ragged(rt, bad), 0.0F, plus{});
    EXPECT_TRUE(throws([&] { sums.wait(); }, {"segmented_reduce", line(__LINE__ - 1), "index 2", "10000"}));
  }
  EXPECT_TRUE(throws([&] { segmented_logsumexp(x, ragged(rt, {-1, 4})).wait(); }, {"index 0"}));
  EXPECT_TRUE(throws([&] { segmented_logsumexp(x, segments::uniform(3, 3333)); }, {"9999", "10000"}));
  EXPECT_TRUE(throws([&] { segmented_logsumexp(x, segments::uniform(2, 5000), x.slice(0, 2)); }, {"overlaps"}));
  EXPECT_TRUE(throws([&] { (void)segments::uniform(-1, 2); }, {"segments::uniform", "-1"}));
  EXPECT_TRUE(segmented_logsumexp(x, ragged(rt, {})).empty());
}

}  // namespace
}  // namespace sluice::test
