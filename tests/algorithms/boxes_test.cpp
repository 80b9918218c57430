// Reductions over the indices of 2 and 3 dimensions.
#include <random>
#include <sluice/algorithm.hpp>
#include <sluice/loop/repeat_until.hpp>

#include "support/harness.hpp"

namespace sluice::test {
namespace {

TEST(divisor, agrees_with_division) {
  constexpr index_t small = index_t{1} << 31;
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): tests repeat
  const auto below = [&](index_t limit) { return static_cast<index_t>(random() % static_cast<std::uint64_t>(limit)); };
  for (const index_t limit : {small, small + 1, std::numeric_limits<index_t>::max()}) {
    std::vector<index_t> divisors{1, limit};
    for (index_t power = 2; power <= limit / 2; power *= 2) {
      divisors.insert(divisors.end(), {power - 1, power, power + 1, power + below(power)});
    }
    for (const index_t by : divisors) {
      const index_t last_multiple = (limit - 1) / by * by;
      for (const index_t n :
           {index_t{0}, by - 1, std::max(last_multiple - 1, by - 1), last_multiple, limit - 1, below(limit)}) {
        const auto [quotient, remainder] = detail::divisor(by, limit).divide(n);
        ASSERT_EQ(std::pair(quotient, remainder), std::pair(n / by, n % by)) << n << " by " << by;
        if (limit == small)
          ASSERT_EQ(detail::divisor(by, limit).divide(static_cast<std::uint32_t>(n)).quotient, n / by);
      }
    }
  }
}

/// Counts each visit to a cell, and gives a number that tells the cells apart.
struct visit_cell {
  SLUICE_FN index_t operator()(index_t i, index_t j, index_t k, view<int, 3> visits) const {
    return ++visits(i, j, k) * (1'000'000 * i + 1000 * j + k);
  }
};

struct visit_cell_of_plane {
  SLUICE_FN index_t operator()(index_t j, index_t k, index_t i, view<int, 3> visits) const {
    return visit_cell{}(i, j, k, visits);
  }
};

BACKEND_TEST(transform_reduce, visits_each_index_of_a_box_once) {
  constexpr index_t planes = 12;
  constexpr index_t rows = 70;
  constexpr index_t columns = 301;
  for (const std::array<range, 3>& box : std::vector<std::array<range, 3>>{{planes, rows, columns},
                                                                           {range(1, 11), range(3, 68), range(2, 259)},
                                                                           {range(5, 6), rows, range(7, 8)},
                                                                           {planes, range(9, 10), range(300, 301)},
                                                                           {planes, range(4, 4), columns},
                                                                           {planes, rows, 0}}) {
    const buffer<int, 3> whole(rt, {planes, rows, columns});
    const buffer<int, 3> by_planes(rt, {planes, rows, columns});
    const index_t total = transform_reduce({box[0], box[1], box[2]}, index_t{5}, plus{}, visit_cell{}, whole).get();
    const scalar<index_t> part(rt);
    index_t total_of_planes = 5;
    index_t expected = 5;
    std::vector<int> visits(planes * rows * columns);
    for (index_t i = box[0].first; i < box[0].last; ++i) {
      transform_reduce({box[1], box[2]}, index_t{0}, plus{}, visit_cell_of_plane{}, i, by_planes, into(part));
      total_of_planes += part.get();
      for (index_t j = box[1].first; j < box[1].last; ++j) {
        for (index_t k = box[2].first; k < box[2].last; ++k) {
          visits[static_cast<std::size_t>((i * rows + j) * columns + k)] = 1;
          expected += 1'000'000 * i + 1000 * j + k;
        }
      }
    }
    EXPECT_EQ(total, expected);
    EXPECT_EQ(total_of_planes, expected);
    EXPECT_TRUE(whole.to_vector() == visits);
    EXPECT_TRUE(by_planes.to_vector() == visits);
  }
}

struct place_in_box {
  index_t first;
  SLUICE_FN index_t operator()(index_t i, index_t j) const { return 10 * (i - first) + (j + 3); }
  SLUICE_FN index_t operator()(index_t i, index_t j, index_t k) const { return (*this)(i, j) + 100 * k; }
};

BACKEND_TEST(transform_reduce, takes_boxes_at_the_ends_of_the_integers) {
  for (const index_t first : {std::numeric_limits<index_t>::min(), std::numeric_limits<index_t>::max() - 4}) {
    const range far(first, first + 4);
    const range around_zero(-3, 2);
    const place_in_box place{first};
    EXPECT_EQ(transform_reduce(rt, {far, around_zero}, index_t{0}, maximum{}, place).get(), 34);
    EXPECT_EQ(transform_reduce(rt, {far, around_zero, 2}, index_t{0}, plus{}, place).get(), 2 * (300 + 40) + 2000);
  }
}

BACKEND_TEST(transform_reduce, refuses_a_box_that_runs_backwards_or_is_too_large) {
  constexpr index_t huge = index_t{1} << 40;
  const auto reduce_over = [&](range rows, range columns) {
    transform_reduce(rt, {rows, columns}, index_t{0}, plus{}, place_in_box{0});
  };
  const std::string at = line(__LINE__ - 2);
  EXPECT_TRUE(throws([&] { reduce_over(3, range(2, 1)); }, {"transform_reduce", at}));
  EXPECT_TRUE(throws([&] { reduce_over(huge, huge); }, {"transform_reduce", at}));
}

struct halve_cell {
  SLUICE_FN double operator()(index_t i, index_t j, view<double, 2> x) const { return x(i, j) /= 2; }
};

struct stop_below_one {
  SLUICE_FN void operator()(index_t /*i*/, double total, bool& done) const { done = total < 1; }
};

BACKEND_TEST(transform_reduce, ends_a_loop_with_the_sum_of_its_own_sweep) {
  const buffer<double, 2> x(rt, {128, 256});
  fill(x, 1.0);
  const scalar<double> total(rt);
  const scalar<bool> done(rt);
  const auto step = [&](range rows) {
    transform_reduce({rows, 256}, 0.0, plus{}, halve_cell{}, x, into(total));
    for_each(1, stop_below_one{}, total, done);
  };
  EXPECT_EQ(repeat_until(done, 100, [&] { step(128); }).get(), 16);
  EXPECT_EQ(total.get(), 0.5);
  index_t row = 0;
  const auto moving_down = [&] {
    step({row, row + 1});
    ++row;
  };
  EXPECT_TRUE(throws([&] { repeat_until(done, 100, moving_down); }, {"repeat_until"}));
}

}  // namespace
}  // namespace sluice::test
