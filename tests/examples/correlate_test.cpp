// These run on the default runtime: the GPU if there is one.
#include <algorithm>
#include <numeric>

#include "correlate/job.hpp"
#include "correlate/prices.hpp"
#include "correlate/study.hpp"
#include "public_data.hpp"

namespace {

using correlate::index_t;
using series = std::vector<double>;

/// Pearson's correlation of the log returns in each window, serially and in long double.
series reference(const series& x, const series& y, index_t window) {
  const auto length = static_cast<std::size_t>(window);
  const auto centred = [&](const series& prices, std::size_t first) {
    std::vector<long double> returns(length);
    for (std::size_t i = 0; i < length; ++i) {
      returns[i] = std::log(static_cast<long double>(prices[first + i + 1]) / prices[first + i]);
    }
    const long double mean = std::reduce(returns.begin(), returns.end()) / static_cast<long double>(length);
    for (long double& r : returns) r -= mean;
    return returns;
  };
  const auto dot = [](const auto& a, const auto& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0L); };
  series rolling;
  for (std::size_t first = 0; first + length < x.size(); ++first) {
    const auto a = centred(x, first);
    const auto b = centred(y, first);
    rolling.push_back(static_cast<double>(dot(a, b) / std::sqrt(dot(a, a) * dot(b, b))));
  }
  return rolling;
}

double full_reference(const series& x, const series& y) { return reference(x, y, std::ssize(x) - 1).at(0); }

correlate::job_result run(const series& x, const series& y, index_t window) {
  correlate::job pair(x, y, window);
  pair.start();
  return pair.result();
}

void expect_reference(const series& x, const series& y, index_t window, double tolerance = 1e-9) {
  SCOPED_TRACE(testing::Message() << x.size() << " rows, window " << window);
  const correlate::job_result result = run(x, y, window);
  const series expected = reference(x, y, window);
  ASSERT_EQ(result.rolling.size(), expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i)
    ASSERT_NEAR(result.rolling[i], expected[i], tolerance) << "at " << i;
  EXPECT_NEAR(result.full_period.correlation(), full_reference(x, y), tolerance);
}

TEST(correlate, a_job_matches_a_serial_reference) {
  for (const index_t rows : {3, 4, 66, 1001}) {
    const example::table prices = correlate::make_prices(2, static_cast<std::size_t>(rows));
    for (const index_t window : {index_t{2}, std::min<index_t>(20, rows - 1), rows - 1}) {
      expect_reference(prices.columns[0].values, prices.columns[1].values, window);
    }
  }
}

TEST(correlate, a_long_series_matches_too) {
  const example::table prices = correlate::make_prices(2, 100'003);
  expect_reference(prices.columns[0].values, prices.columns[1].values, 5);
}

TEST(correlate, a_strong_trend_does_not_drown_small_changes) {
  series x;
  series y;
  for (int i = 0; i < 100; ++i) {
    x.push_back(std::exp(0.1 * i + 1e-9 * (i % 7)));
    y.push_back(std::exp(0.1 * i + 1e-9 * (i % 7 + i % 3)));
  }
  expect_reference(x, y, 20, 1e-4);
}

TEST(correlate, returns_that_never_change_have_no_correlation) {
  const series moving{3, 1, 4, 1, 5, 9};
  for (const series& steady : {series(6, 7.1), series{100, 110, 121, 133.1, 146.41, 161.051}}) {
    const correlate::job_result result = run(moving, steady, 3);
    EXPECT_EQ(std::ranges::count_if(result.rolling, [](double r) { return std::isnan(r); }), 3);
    EXPECT_TRUE(std::isnan(result.full_period.correlation()));
    EXPECT_TRUE(result.full_period.x_varies());
    EXPECT_FALSE(result.full_period.y_varies());
  }
}

TEST(correlate, a_halt_leaves_the_other_windows_alone) {
  const series rolling = run({3, 1, 4, 1, 5}, {2, 2, 2, 1, 3}, 2).rolling;
  ASSERT_EQ(rolling.size(), 3U);
  EXPECT_TRUE(std::isnan(rolling[0]));
  EXPECT_NEAR(rolling[1], 1, 1e-12);
  EXPECT_NEAR(rolling[2], 1, 1e-12);
}

TEST(correlate, every_pair_and_window_gets_a_job_on_any_number_of_threads) {
  const example::table prices = correlate::make_prices(4, 100);
  for (const auto& [threads, jobs] : {std::pair{1, 12U}, {5, 15U}, {200, 400U}}) {
    const correlate::study done = correlate::run_study(prices, {5, 30}, threads, 2);
    EXPECT_EQ(done.jobs, jobs);
    ASSERT_EQ(done.findings.size(), 12U);
    for (const correlate::finding& found : done.findings) {
      const series& x = prices.columns[found.x].values;
      const series& y = prices.columns[found.y].values;
      const series rolling = reference(x, y, found.window);
      EXPECT_EQ(found.rolling.count, std::ssize(rolling));
      EXPECT_NEAR(found.rolling.lowest, std::ranges::min(rolling), 1e-9);
      EXPECT_NEAR(found.rolling.highest, std::ranges::max(rolling), 1e-9);
      EXPECT_NEAR(found.rolling.sum, std::reduce(rolling.begin(), rolling.end()), 1e-9);
      EXPECT_NEAR(found.full_period.correlation(), full_reference(x, y), 1e-9);
    }
  }
}

TEST(correlate, the_usual_windows_fit_the_table) {
  using windows = std::vector<index_t>;
  EXPECT_EQ(correlate::choose_windows({}, 61), (windows{10, 20, 60}));
  EXPECT_EQ(correlate::choose_windows({}, 60), (windows{10, 20}));
  EXPECT_EQ(correlate::choose_windows({}, 3), windows{2});
  EXPECT_EQ(correlate::choose_windows({9, 4, 9}, 10), (windows{4, 9}));
}

TEST_F(public_data, rolling_correlations_of_stock_indices_match_a_serial_reference) {
  const example::table prices = read("eustockmarkets.csv");
  for (const char* other : {"SMI", "CAC", "FTSE"})
    expect_reference(prices.at("DAX").values, prices.at(other).values, 20);
}

}  // namespace
