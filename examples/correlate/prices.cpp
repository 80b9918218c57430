#include "correlate/prices.hpp"

#include <cmath>
#include <random>
#include <set>

#include "common/errors.hpp"

namespace correlate {
namespace {

using example::refuse;

void check(const example::table& prices, const std::string& source) {
  if (prices.columns.size() < 2) {
    refuse(source, ": a correlation needs 2 columns of prices, but there is only '", prices.columns.front().name, "'");
  }
  if (prices.rows() < 3) refuse(source, ": a correlation needs 3 rows of prices, found ", prices.rows());
  for (std::size_t row = 0; row < prices.rows(); ++row) {
    for (const auto& [name, values] : prices.columns) {
      if (values[row] > 0) continue;
      refuse(source, ": line ", prices.lines[row], ": ", name, " is ", values[row],
             ", but a log return needs prices above zero; --columns leaves out columns that are not prices");
    }
  }
}

}  // namespace

example::table make_prices(std::size_t columns, std::size_t rows) {
  constexpr double first_price = 100;
  constexpr double daily_deviation = 0.01;
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): runs should be comparable
  std::normal_distribution<double> shock(0, daily_deviation);

  example::table prices;
  for (std::size_t c = 0; c < columns; ++c)
    prices.columns.push_back({.name = "stock" + std::to_string(c + 1), .values = {}});
  for (std::size_t row = 0; row < rows; ++row) {
    prices.lines.push_back(row + 1);
    const double market = shock(random);
    for (std::size_t c = 0; c < columns; ++c) {
      std::vector<double>& values = prices.columns[c].values;
      const double log_return = static_cast<double>(c + 1) / 2 * market + shock(random);
      values.push_back(values.empty() ? first_price : values.back() * std::exp(log_return));
    }
  }
  return prices;
}

example::table load_prices(const options& chosen) {
  constexpr std::size_t made_columns = 5;
  constexpr std::size_t made_rows = 1000;
  example::table prices = chosen.file ? example::read_table(*chosen.file, chosen.format, chosen.columns)
                                      : make_prices(made_columns, made_rows);
  prices.keep(chosen.columns);
  check(prices, chosen.file.value_or("made-up prices"));
  return prices;
}

std::vector<std::int64_t> choose_windows(std::vector<std::int64_t> asked, std::size_t rows) {
  const auto returns = static_cast<std::int64_t>(rows) - 1;
  if (asked.empty()) {
    for (const std::int64_t window : {10, 20, 60}) {
      if (window <= returns) asked.push_back(window);
    }
    if (asked.empty()) asked.push_back(returns);
  }
  for (const std::int64_t window : asked) {
    if (window < 2 || window > returns) {
      refuse("--windows: ", window, " is not between 2 and the ", returns, " returns in the table");
    }
  }
  const std::set distinct(asked.begin(), asked.end());
  return {distinct.begin(), distinct.end()};
}

}  // namespace correlate
