#include <algorithm>
#include <cmath>
#include <numeric>
#include <sluice/team.hpp>

#include "algorithms/samples.hpp"

namespace sluice::test {
namespace {

void softmax_rows(const buffer<float, 2>& x) {
  const auto softmax = [] SLUICE_FN(const team& all, index_t k, view<float, 2> v) {
    const index_t width = v.extent(1);
    const float top = all.reduce(width, -INFINITY, maximum{}, [&](index_t i) { return v(k, i); });
    const float total = all.reduce(width, 0.0F, plus{}, [&](index_t i) { return std::exp(v(k, i) - top); });
    all.for_each(width, [&](index_t i) { v(k, i) = std::exp(v(k, i) - top) / total; });
  };
  for_each_team(x.extent(0), x.extent(1), softmax, x);
}

BACKEND_TEST(team, finds_a_maximum_then_a_sum_that_needs_it) {
  constexpr index_t width = 100'003;
  std::vector<float> values;
  for (const int each : random_ints(8 * width, 2000)) values.push_back(static_cast<float>(each) / 100 + 500);
  const buffer<float> x(rt, values);
  softmax_rows(x.reshape(8, width));
  const std::vector<float> got = x.to_vector();
  for (auto row = values.begin(); row != values.end(); row += width) {
    const long double total =
        std::accumulate(row, row + width, 0.0L, [](long double sum, long double each) { return sum + std::exp(each); });
    for (auto each = row; each != row + width; ++each) {
      const long double exact = std::exp(static_cast<long double>(*each)) / total;
      ASSERT_NEAR(static_cast<double>(got[static_cast<std::size_t>(each - values.begin())] / exact), 1, 1e-5);
    }
  }
}

// Each step reads what other members wrote in the one before, and teams differ in their lengths.
struct every_step {
  checked_plus add;

  SLUICE_FN void operator()(team all, index_t k, view<const affine, 2> in, view<affine, 2> out,
                            view<std::int64_t> results) const {
    const index_t length = in.extent(1) - k % 3 < 0 ? 0 : in.extent(1) - k % 3;
    const affine whole = all.scan(
        length, affine{3, 1, 0}, compose{}, [&](index_t i) { return in(k, i); },
        [&](index_t i, const affine& before, const affine& through) { out(k, i) = i % 2 == 0 ? before : through; });
    const std::int64_t mirrored =
        all.reduce(length, std::int64_t{1}, add, [&](index_t i) { return 1 + out(k, length - 1 - i).shift % 1000; });
    const std::int64_t seen = all.once([&] { return results[k] += mirrored + whole.shift + whole.poison; });
    all.for_each(length, [&](index_t i) { out(k, i).scale += static_cast<unsigned>(seen + results[k]); });
    all.once([&] { results[k] += length > 0 ? out(k, length - 1).scale : 0; });
  }
};

void check_steps(const runtime& rt, const checked_plus& add, index_t count, index_t width, index_t hint) {
  const std::vector<affine> maps = random_maps(count * width);
  const buffer<affine, 2> out(rt, {count, width});
  const buffer<std::int64_t> results(rt, count);
  for_each_team(count, hint, every_step{add}, misaligned(rt, maps).reshape(count, width), out, results);

  std::vector<affine> expected(maps.size());
  std::vector<std::int64_t> expected_results;
  for (index_t k = 0; k < count; ++k) {
    const std::span row = std::span(expected).subspan(static_cast<std::size_t>(k * width),
                                                      static_cast<std::size_t>(std::max<index_t>(width - k % 3, 0)));
    affine running{3, 1, 0};
    std::int64_t seen = 1;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const affine before = std::exchange(running, compose{}(running, maps[static_cast<std::size_t>(k * width) + i]));
      row[i] = i % 2 == 0 ? before : running;
      seen += 1 + row[i].shift % 1000;
    }
    seen += running.shift;
    for (affine& each : row) each.scale += static_cast<unsigned>(2 * seen);
    expected_results.push_back(seen + (row.empty() ? 0 : row.back().scale));
  }
  EXPECT_TRUE(results.to_vector() == expected_results) << count << " x " << width << " as " << hint;
  EXPECT_TRUE(out.to_vector() == expected) << count << " x " << width << " as " << hint;
}

BACKEND_TEST(team, steps_follow_each_other_in_teams_of_every_size) {
  const stranger_count strangers(rt);
  for (const index_t hint : {0, 5, 20, 100, 1000, 20'000, 70'000, 300'000, 100'000'000}) {
    for (const auto& [count, width] :
         std::vector<std::pair<index_t, index_t>>{{0, 9}, {1, 300'007}, {3, 0}, {70, 37}, {5, 9001}, {1500, 5}}) {
      check_steps(rt, strangers.op, count, width, hint);
    }
  }
  EXPECT_EQ(strangers.get(), 0);
}

BACKEND_TEST(team, of_many_blocks_never_deadlocks_with_another) {
  on_threads(4, [&](int thread) {
    const runtime own = thread % 2 == 0 ? rt : make_runtime(on);
    const buffer<float, 2> x(own, {2, 1 << 20});
    for (int round = 0; round < (on == target::cuda ? 50 : 1); ++round) softmax_rows(x);
    EXPECT_EQ(x.to_vector().back(), 1.0F / (1 << 20));
  });
}

BACKEND_TEST(team, reads_between_steps_come_before_the_next_steps_writes) {
  constexpr index_t width = 2'000'000;
  const buffer<int> x(rt, std::vector(width, 2));
  const scalar<int> total(rt);
  const auto normalise = [] SLUICE_FN(const team& all, index_t, int* v, int& out) {
    const int pivot = v[0];
    const int sum = all.reduce(width, 0, plus{}, [&](index_t i) { return v[i] /= pivot; });
    all.once([&] { out = sum; });
  };
  for_each_team(1, width, normalise, x, total);
  EXPECT_EQ(total.get(), width);
}

BACKEND_TEST(team, refuses_bad_sizes) {
  const auto idle = [] SLUICE_FN(team&, index_t, int&) {};
  EXPECT_TRUE(throws([&] { for_each_team(-2, 4, idle, scalar<int>(rt)); }, {"for_each_team", "-2", line(__LINE__)}));
  EXPECT_TRUE(throws([&] { for_each_team(2, -4, idle, scalar<int>(rt)); }, {"for_each_team", "-4"}));
}

}  // namespace
}  // namespace sluice::test
