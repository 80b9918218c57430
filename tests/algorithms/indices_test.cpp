// Ranges, counts and sizes near the ends of the integers.
#include <sluice/algorithm.hpp>
#include <sluice/loop/iterate.hpp>
#include <sluice/team.hpp>

#include "support/harness.hpp"

namespace sluice::test {
namespace {

constexpr index_t first_index = std::numeric_limits<index_t>::min();
constexpr index_t last_index = std::numeric_limits<index_t>::max();

struct offset_from {
  index_t first;
  SLUICE_FN index_t operator()(index_t i) const { return i - first; }
};

BACKEND_TEST(transform_reduce, takes_ranges_at_the_ends_of_the_integers) {
  for (const index_t length : {0, 10, 100'003}) {
    for (const index_t first : {first_index, last_index - length}) {
      const range indices(first, first + length);
      EXPECT_EQ(transform_reduce(rt, indices, index_t{0}, plus{}, offset_from{first}).get(), length * (length - 1) / 2);
    }
  }
}

BACKEND_TEST(transform_reduce, refuses_indices_that_its_function_would_truncate) {
#ifdef __CUDACC__
  const auto narrow = [] SLUICE_FN(int i) { return i; };
  const range far(last_index - 10, last_index);
  EXPECT_TRUE(throws([&] { transform_reduce(rt, far, 0, plus{}, narrow); }, {"does not fit"}));
#else
  GTEST_SKIP() << "-Wconversion refuses it first";
#endif
}

/// Counts the calls for each of ten indices, and in an eleventh element all others.
struct count_calls {
  index_t first;
  SLUICE_FN void operator()(index_t i, view<int> calls) const {
    atomic_add(calls[i >= first && i < first + 10 ? i - first : 10], 1);
  }
};

struct is_among_ten {
  index_t first;
  SLUICE_FN bool operator()(index_t i) const { return i >= first && i < first + 10; }
};

BACKEND_TEST(iterate, takes_ranges_at_the_ends_of_the_integers) {
  for (const index_t first : {first_index, last_index - 10, (index_t{1} << 31) - 11}) {
    const range indices(first, first + 10);
    const buffer<int> calls(rt, 11);
    iterate(100, stage(indices, count_calls{first}, calls), until(3, indices, is_among_ten{first}));
    EXPECT_EQ(calls.to_vector(), (std::vector<int>{3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 0})) << first;
  }
}

struct takes_no_items {
  SLUICE_FN void operator()(const team& all, index_t k, view<index_t> results) const {
    const index_t total = all.reduce(first_index, index_t{7}, plus{}, offset_from{});
    all.once([&] { results[k] = total; });
    all.for_each(first_index, [&](index_t /*i*/) { results[k] = 0; });
  }
};

BACKEND_TEST(algorithms, take_extreme_widths_and_counts_of_nothing) {
  const buffer<index_t> results(rt, 2);
  for_each_team(2, last_index, takes_no_items{}, results);
  EXPECT_EQ(results.to_vector(), (std::vector<index_t>{7, 7}));
  EXPECT_TRUE(segmented_reduce(buffer<int>(rt, 0), segments::uniform(0, last_index), 0, plus{}).empty());
  EXPECT_EQ(sum(counted{results, scalar<index_t>(rt, first_index)}).get(), 0);
  EXPECT_EQ(sum(counted{results, scalar<index_t>(rt, last_index)}).get(), 14);
}

BACKEND_TEST(iota, spans_the_whole_of_its_type) {
  const buffer<index_t> x(rt, 4);
  sluice::iota(x, first_index, index_t{1} << 62);
  EXPECT_EQ(x.to_vector(), (std::vector<index_t>{first_index, first_index / 2, 0, index_t{1} << 62}));
}

}  // namespace
}  // namespace sluice::test
