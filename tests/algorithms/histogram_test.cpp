// Histograms with bounds and elements at the ends of their types.
#include <cmath>
#include <sluice/algorithm/histogram.hpp>

#include "support/harness.hpp"

namespace sluice::test {
namespace {

using bin_counts = std::vector<index_t>;

template <class T>
bin_counts counts_of(const runtime& rt, const std::vector<T>& values, index_t bins, double low, double high) {
  return histogram(buffer<T>(rt, values), bins, low, high).to_vector();
}

template <std::floating_point T>
void check_widest_ranges(const runtime& rt) {
  using limits = std::numeric_limits<T>;
  const std::vector<T> ends{-limits::infinity(),  limits::lowest(), -limits::denorm_min(), 0,
                            limits::denorm_min(), limits::max(),    limits::infinity(),    limits::quiet_NaN()};
  constexpr double widest = std::numeric_limits<double>::max();
  EXPECT_EQ(counts_of(rt, ends, 2, -widest, widest), (bin_counts{2, 3}));
  EXPECT_EQ(counts_of(rt, ends, 4, limits::lowest(), limits::max()), (bin_counts{1, 1, 2, 1}));
  EXPECT_EQ(counts_of(rt, ends, 1, 0, widest), bin_counts{3});
  EXPECT_EQ(counts_of(rt, ends, 2, -limits::denorm_min(), limits::denorm_min()), (bin_counts{1, 2}));
  EXPECT_EQ(counts_of(rt, ends, 3, 0, limits::denorm_min()), (bin_counts{1, 0, 1}));
}

BACKEND_TEST(histogram, takes_any_finite_bounds) {
  check_widest_ranges<float>(rt);
  check_widest_ranges<double>(rt);
  EXPECT_EQ(counts_of<float>(rt, {INFINITY, 2}, 1, -1e100, 1e100), bin_counts{1});
  EXPECT_EQ(counts_of<float>(rt, {INFINITY, 2}, 2, 1e100, 2e100), (bin_counts{0, 0}));
  EXPECT_EQ(counts_of<float>(rt, {0}, 2, 1e-60, 2e-60), (bin_counts{0, 0}));
  for (const double bound : {HUGE_VAL, std::nan("")})
    EXPECT_TRUE(throws([&] { counts_of<float>(rt, {}, 1, 0, bound); }, {"histogram", "not finite"}));
}

BACKEND_TEST(histogram, takes_bins_narrower_than_the_gaps_between_numbers) {
  EXPECT_EQ(counts_of<float>(rt, {0x1p24F, 0x1p24F + 2, 0x1p24F + 4}, 8, 0x1p24, 0x1p24 + 4),
            (bin_counts{1, 0, 0, 0, 1, 0, 0, 1}));
  EXPECT_EQ(counts_of<double>(rt, {0x1p53, 0x1p53 + 2, 0x1p53 + 4}, 8, 0x1p53, 0x1p53 + 4),
            (bin_counts{1, 0, 0, 0, 1, 0, 0, 1}));
}

template <class T>
void check_whole_range(const runtime& rt) {
  constexpr T low = std::numeric_limits<T>::lowest();
  constexpr T high = std::numeric_limits<T>::max();
  EXPECT_EQ(
      counts_of<T>(rt, {low, low + 1, high - 1, high, high}, 4, static_cast<double>(low), static_cast<double>(high)),
      (bin_counts{2, 0, 0, 3}));
}

BACKEND_TEST(histogram, takes_the_whole_range_of_an_integer) {
  check_whole_range<std::int8_t>(rt);
  check_whole_range<std::uint64_t>(rt);
  check_whole_range<detail::int128>(rt);
}

}  // namespace
}  // namespace sluice::test
