#include <algorithm>
#include <cmath>
#include <numeric>
#include <sluice/algorithm/extrema.hpp>
#include <sluice/algorithm/histogram.hpp>
#include <sluice/algorithm/transform.hpp>
#include <thread>

#include "algorithms/samples.hpp"

namespace sluice::test {
namespace {

using ints = std::vector<int>;
using floats = std::vector<float>;
constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float nan = std::numeric_limits<float>::quiet_NaN();

struct is_even {
  SLUICE_FN bool operator()(int value) const { return value % 2 == 0; }
};

struct times {
  SLUICE_FN int operator()(int a, int b) const { return a * b; }
};

struct double_it {
  template <class T>
  SLUICE_FN void operator()(T& value) const {
    value += value;
  }
};

BACKEND_TEST(reductions, agree_with_the_standard_library) {
  const stranger_count strangers(rt);
  for (const index_t size : awkward_sizes) {
    SCOPED_TRACE(size);
    const ints values = random_ints(size, 40);
    const buffer<int> x = misaligned(rt, values);
    const int total = std::accumulate(values.begin(), values.end(), 0);
    EXPECT_EQ(sum(x).get(), total);
    EXPECT_EQ(sluice::reduce(x, std::int64_t{5}, strangers.op).get(), total + 5);
    EXPECT_EQ(sluice::count_if(x, is_even{}).get(), std::count_if(values.begin(), values.end(), is_even{}));
    EXPECT_EQ(sluice::transform_reduce(x, x, 1, plus{}, times{}).get(),
              std::inner_product(values.begin(), values.end(), values.begin(), 1));
    const auto least = std::min_element(values.begin(), values.end());
    const located<int> nowhere{std::numeric_limits<int>::max(), -1};
    EXPECT_EQ(argmin(x).get(), size == 0 ? nowhere : (located<int>{*least, least - values.begin()}));
  }
  EXPECT_EQ(strangers.get(), 0);
}

BACKEND_TEST(reductions, are_one_task_at_any_size) {
  for (const index_t size : {0, 1024, 1025, 8193, 262'145, 9'000'001}) {
    const buffer<int> x(rt, size, no_init);
    fill(x, 3);
    const index_t before = rt.stats().tasks;
    const scalar<int> total = sum(x);
    EXPECT_EQ(rt.stats().tasks, before + 1) << size;
    EXPECT_EQ(total.get(), 3 * size);
  }
}

// Their blocks are counted apart, whether they share a launch, lie on branches of a graph or follow each other.
BACKEND_TEST(reductions, keep_apart_when_many_run_at_once) {
  const runtime own = make_runtime(on, {.lanes = 2});
  const buffer<int> x(own, iota(40'000));
  const auto size_of_sum = [](index_t k) { return 1500 + k % 25 * 1531; };
  std::vector<scalar<int>> sums;
  const gate held;
  held.hold(x);
  for (index_t k = 0; k < 1500; ++k) {
    if (k >= 500 && k % 10 == 0) add(x, 0);
    sums.push_back(sum(x.slice(0, size_of_sum(k))));
  }
  held.open();
  for (index_t k = 0; const scalar<int>& each : sums) {
    const index_t size = size_of_sum(k++);
    ASSERT_EQ(each.get(), size * (size - 1) / 2) << k;
  }
}

BACKEND_TEST(reductions, treat_nan_and_infinity_as_numpy_does) {
  floats values(20'000, 1);
  values[7] = values[9000] = infinity;
  const buffer<float> finite_or_more(rt, values);
  values[15'000] = values[19'999] = nan;
  const buffer<float> with_nan(rt, values);
  EXPECT_EQ(argmax(finite_or_more).get(), (located<float>{infinity, 7}));
  EXPECT_EQ(sum(finite_or_more).get(), infinity);
  EXPECT_EQ(sluice::min(finite_or_more).get(), 1);
  EXPECT_EQ(argmax(with_nan).get().index, 15'000);
  EXPECT_TRUE(std::isnan(sluice::min(with_nan).get()));
  EXPECT_TRUE(std::isnan(sluice::max(with_nan).get()));
  EXPECT_EQ(sluice::max(with_nan.slice(0, 0)).get(), -infinity);
}

struct extent {
  double low = 0;
  double high = 0;
  int count = 0;
};

BACKEND_TEST(reductions, take_users_types_borrows_and_outputs) {
  const ints values = iota(50'000, -7);
  const auto x = borrow(rt, values);
  const scalar<extent> out(rt);
  const auto widen = [] SLUICE_FN(const extent& a, const extent& b) {
    return extent{std::min(a.low, b.low), std::max(a.high, b.high), a.count + b.count};
  };
  sluice::transform_reduce(x, extent{}, widen, [] SLUICE_FN(int v) { return extent{v * 0.5, v * 0.5, 1}; }, out);
  const extent got = out.get();
  EXPECT_EQ((std::array{got.low, got.high, got.count * 1.0}), (std::array{-3.5, 24'996.0, 50'000.0}));

  const scalar<int> total(rt);
  const auto scaled = [] SLUICE_FN(index_t i, view<const int> v, int by) { return v[i] * by; };
  sluice::transform_reduce(range(8, 11), 100, std::plus<>(), scaled, x, 2, into(total));
  EXPECT_EQ(total.get(), 112);
  EXPECT_TRUE(throws([&] { sluice::transform_reduce(x, x.slice(0, 3), 0, plus{}, times{}); },
                     {"transform_reduce", "50000", "3"}));
  EXPECT_TRUE(throws([&] { sluice::transform_reduce(-1, 0, plus{}, scaled, x, 2); }, {"-1", line(__LINE__)}));
}

struct tally {
  index_t total = 0;
  located<int> best{};
};

// One sweep for both, as each takes seconds on a CPU.
SLUICE_TEST_ON(reductions, count_past_32_bits, target::cpu, target::cuda) {
  if (on == target::cpu && std::getenv("SLUICE_TEST_LONG") == nullptr) GTEST_SKIP() << "set SLUICE_TEST_LONG to run it";
  const auto merge = []
      SLUICE_FN(const tally& a, const tally& b) { return tally{a.total + b.total, maximum{}(a.best, b.best)}; };
  const auto item = [] SLUICE_FN(index_t i, index_t last) { return tally{1, {i == last ? 2 : 1, i}}; };
  for (const index_t count : {(index_t{1} << 31) - 1, index_t{1} << 31, (index_t{1} << 32) + 5}) {
    const tally got = sluice::transform_reduce(rt, count, tally{}, merge, item, count - 1).get();
    EXPECT_EQ(got.total, count);
    EXPECT_EQ(got.best.index, count - 1);
  }
}

BACKEND_TEST(reductions, give_the_same_bits_under_any_load) {
  floats values;
  for (const int each : random_ints(300'007, 1'000'000))
    values.push_back(std::ldexp(static_cast<float>(each - 500'000), each % 30));
  const float first = sum(buffer<float>(rt, values)).get();
  for (const int lanes : {1, 8}) {
    const runtime own = make_runtime(on, {.lanes = lanes});
    const std::jthread load([&](const std::stop_token& stop) {
      const buffer<float> other(own, 9000);
      while (!stop.stop_requested()) (void)sum(other).get();
    });
    const buffer<float> x = misaligned(own, values);
    std::vector<scalar<float>> sums;
    while (sums.size() < 100) sums.push_back(sum(x));
    for (const scalar<float>& each : sums) ASSERT_EQ(each.get(), first);
  }
}

GATED_TEST(counts, on_the_device_size_later_tasks) {
  const buffer<int> x(rt, 200'000, no_init);
  for (const index_t count : {0, 1, 9000, 200'000}) {
    const buffer<int> source(rt, ints{static_cast<int>(count)});
    sluice::iota(x, 1);
    const gate held(on);
    held.hold(source);
    const counted first{x, total_of(rt, source)};
    sluice::for_each(first, [] SLUICE_FN(int& value) { value = value % 7; });
    sluice::for_each(first.count, [] SLUICE_FN(index_t i, int* v) { v[i] += 1; }, x);
    const scalar<int> total = sum(first);
    const auto indices =
        sluice::transform_reduce(first.count, index_t{0}, plus{}, [] SLUICE_FN(index_t i) { return i; });
    EXPECT_TRUE(held.is_shut());
    held.open();
    ints expected = iota(x.size(), 1);
    std::for_each_n(expected.begin(), count, [](int& value) { value = value % 7 + 1; });
    EXPECT_TRUE(x.to_vector() == expected);
    EXPECT_EQ(total.get(), std::accumulate(expected.begin(), expected.begin() + count, 0));
    EXPECT_EQ(indices.get(), count * (count - 1) / 2);
  }
}

BACKEND_TEST(counts, keep_the_value_that_they_had_at_the_tasks_turn) {
  constexpr index_t first = 600'000;
  const scalar<index_t> count(rt, first);
  sluice::for_each(count, [] SLUICE_FN(index_t, index_t & queued) { atomic_add(queued, 1); }, count);
  EXPECT_EQ(count.get(), 2 * first);
}

BACKEND_TEST(reductions, sum_small_integers_in_64_bits) {
  EXPECT_EQ(sum(buffer<std::uint16_t>(rt, std::vector<std::uint16_t>(40'000, 65'535))).get(), 2'621'400'000);
}

BACKEND_TEST(elementwise, tasks_agree_with_plain_loops) {
  for (const index_t size : awkward_sizes) {
    const ints values = random_ints(size, 100);
    const buffer<int> x = misaligned(rt, values);
    sluice::for_each(x, double_it{});
    sluice::for_each(x, [] SLUICE_FN(int& value, const int& more) { value += more; }, scalar<int>(rt, 3));
    sluice::transform(x, x, [] SLUICE_FN(int a, int b) { return 1.0 * a * b; }, x);
    const buffer<double> halves = sluice::transform(x, [] SLUICE_FN(int value) { return value / 2.0; });
    std::vector<double> expected;
    for (const int each : values) expected.push_back((2 * each + 3) * (2 * each + 3) / 2.0);
    EXPECT_TRUE(halves.to_vector() == expected) << size;
  }
  const buffer<int, 2> grid(rt, {2, 3});
  sluice::iota(grid, 10, -2);
  EXPECT_EQ(sluice::transform(grid, is_even{}).extent(1), 3);
  EXPECT_EQ(grid.to_vector(), (ints{10, 8, 6, 4, 2, 0}));
  const buffer<int> flat = grid.reshape(6);
  EXPECT_TRUE(throws([&] { sluice::transform(flat.slice(0, 4), flat.slice(0, 4), times{}, flat.slice(1, 4)); },
                     {"transform", "overlaps"}));
  EXPECT_TRUE(throws([&] { sluice::transform(flat, flat, times{}, buffer<int>(rt, 5)); }, {"transform", "6", "5"}));
}

BACKEND_TEST(elementwise, for_each_only_reads_through_const) {
  const buffer<int> x(rt, iota(10));
  const scalar<int> total(rt);
  const gate reader;
  on_host(reader.passage(), also(reads(x)));
  const auto add_in = [] SLUICE_FN(const int& value, int& to) { atomic_add(to, value); };
  sluice::for_each(x, add_in, total);
  sluice::for_each(reads(x), [] SLUICE_FN(int& value, int& to) { atomic_add(to, value); }, total);
  EXPECT_EQ(total.get(), 90);
  EXPECT_TRUE(reader.is_shut());
}

BACKEND_TEST(histogram, counts_as_numpy_does) {
  for (const index_t bins : {1, 10, 5000}) {
    for (const index_t size : {0, 33, 100'003}) {
      const ints values = random_ints(size, static_cast<int>(4 * bins + 4));
      std::vector<index_t> expected(static_cast<std::size_t>(bins));
      for (const int each : values) {
        if (each >= 2 && each <= 2 + 4 * bins)
          ++expected[static_cast<std::size_t>(std::min<index_t>((each - 2) / 4, bins - 1))];
      }
      EXPECT_EQ(histogram(misaligned(rt, values), bins, 2, 2 + 4.0 * static_cast<double>(bins)).to_vector(), expected);
    }
  }
  // The edge 3 * 0.1 lies just above 0.3, so 0.3 belongs to the bin below.
  const buffer<double> x(rt, std::vector<double>{0.3, 3 * 0.1, 1, std::nan(""), HUGE_VAL, -0.0});
  EXPECT_EQ(histogram(x, 10, 0, 1).to_vector(), (std::vector<index_t>{1, 0, 1, 1, 0, 0, 0, 0, 0, 1}));
  const buffer<float> rounded(rt, floats{0.7F, 0.9F, 0.1F});
  EXPECT_EQ(histogram(rounded, 10, 0, 1).to_vector(), (std::vector<index_t>{0, 1, 0, 0, 0, 0, 0, 1, 0, 1}));
  EXPECT_EQ(histogram(rounded, 1, 0, 0.1).to_vector()[0], 1);
  EXPECT_TRUE(throws([&] { histogram(x, 0, 0, 1); }, {"histogram", "0"}));
  EXPECT_TRUE(throws([&] { histogram(x, 4, 2, 1); }, {"histogram", "from 2"}));
}

}  // namespace
}  // namespace sluice::test
