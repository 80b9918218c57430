#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <sstream>

#include "mixture/em.hpp"
#include "mixture/input.hpp"
#include "mixture/picture.hpp"
#include "mixture/report.hpp"
#include "mixture/start.hpp"

namespace mixture {
namespace {

fit fit_scaled(const points& data, std::size_t components, const stopping_rule& rule = {}) {
  return fit_with_sluice(sluice::default_runtime(), data, choose_start(data, components), rule);
}

fit fit_columns(const std::vector<example::column>& columns, std::size_t components) {
  const points data = scale_columns(columns);
  return in_original_units(fit_scaled(data, components), data);
}

/// By Gaussian elimination, with no logarithms and no Cholesky factor.
double plain_density(gaussian of, coordinates x, std::size_t columns) {
  double density = of.weight;
  for (std::size_t i = 0; i < columns; ++i) x[i] -= of.mean[i];
  for (std::size_t i = 0; i < columns; ++i) {
    const double pivot = of.covariance[i][i];
    density *= std::exp(-x[i] * x[i] / (2 * pivot)) / std::sqrt(2 * std::numbers::pi * pivot);
    for (std::size_t below = i + 1; below < columns; ++below) {
      const double ratio = of.covariance[below][i] / pivot;
      x[below] -= ratio * x[i];
      for (std::size_t j = i; j < columns; ++j) of.covariance[below][j] -= ratio * of.covariance[i][j];
    }
  }
  return density;
}

double plain_density(const model& all, const coordinates& x, std::size_t columns) {
  double total = 0;
  for (const gaussian& each : all) total += plain_density(each, x, columns);
  return total;
}

gaussian plain_step(const points& data, const model& all, const gaussian& own) {
  gaussian next;
  for (std::size_t row = 0; row < data.rows; ++row) {
    const coordinates x = data.row(row);
    const double share = plain_density(own, x, data.columns) / plain_density(all, x, data.columns);
    next.weight += share;
    for (std::size_t i = 0; i < data.columns; ++i) {
      next.mean[i] += share * x[i];
      for (std::size_t j = 0; j < data.columns; ++j) next.covariance[i][j] += share * x[i] * x[j];
    }
  }
  for (double& each : next.mean) each /= next.weight;
  for (std::size_t i = 0; i < data.columns; ++i) {
    for (std::size_t j = 0; j < data.columns; ++j) {
      next.covariance[i][j] = next.covariance[i][j] / next.weight - next.mean[i] * next.mean[j];
    }
  }
  next.weight /= static_cast<double>(data.rows);
  return next;
}

fit plain_fit(const points& data, const model& start, int iterations) {
  fit done{.components = start};
  for (; done.iterations < iterations; ++done.iterations) {
    const model before = done.components;
    for (gaussian& each : done.components) each = plain_step(data, before, each);
  }
  for (std::size_t row = 0; row < data.rows; ++row) {
    done.log_likelihood += std::log(plain_density(done.components, data.row(row), data.columns));
  }
  return done;
}

void expect_near(const fit& got, const fit& wanted) {
  EXPECT_EQ(got.iterations, wanted.iterations);
  EXPECT_NEAR(got.log_likelihood / wanted.log_likelihood, 1, 1e-10);
  for (std::size_t k = 0; k < wanted.components.size(); ++k) {
    const gaussian& a = got.components.at(k);
    const gaussian& b = wanted.components[k];
    EXPECT_NEAR(a.weight, b.weight, 1e-10);
    for (std::size_t i = 0; i < most_columns; ++i) {
      EXPECT_NEAR(a.mean[i], b.mean[i], 1e-10);
      for (std::size_t j = 0; j < most_columns; ++j) EXPECT_NEAR(a.covariance[i][j], b.covariance[i][j], 1e-10);
    }
  }
}

TEST(mixture, matches_a_plain_serial_fit_for_every_number_of_columns) {
  for (std::size_t columns = 1; columns <= most_columns; ++columns) {
    SCOPED_TRACE(columns);
    const points data = scale_columns(make_clouds(3, columns, columns % 3 == 2 ? 40'001 : 501));
    expect_near(fit_scaled(data, 3, {.most_iterations = 3, .check_every = 2}),
                plain_fit(data, choose_start(data, 3), 3));
  }
}

TEST(mixture, matches_thrust) {
  const sluice::device device = sluice::default_runtime().device();
  if (!device.is_cuda()) GTEST_SKIP() << "needs a GPU";
  for (std::size_t columns = 1; columns <= most_columns; ++columns) {
    SCOPED_TRACE(columns);
    const points data = scale_columns(make_clouds(3, columns, 300'001));
    expect_near(fit_scaled(data, 3, {.most_iterations = 5}), fit_with_thrust(device, data, choose_start(data, 3), 5));
  }
}

TEST(mixture, stops_at_the_first_test_that_finds_no_change) {
  const points data = scale_columns({{"x", {0, 1, 2, 7}}});  // One component fits in one iteration
  EXPECT_EQ(fit_scaled(data, 1, {.check_every = 4}).iterations, 8);
  EXPECT_TRUE(fit_scaled(data, 1, {.most_iterations = 5, .check_every = 4}).has_converged);
  EXPECT_FALSE(fit_scaled(data, 1, {.most_iterations = 4, .check_every = 4}).has_converged);
}

TEST(mixture, gives_the_same_bits_at_every_run) {
  const std::vector<example::column> columns = make_clouds(2, 2, 40'001);
  EXPECT_EQ(fit_columns(columns, 2).components, fit_columns(columns, 2).components);
}

TEST(mixture, keeps_its_digits_far_from_zero_and_in_any_units) {
  const fit done = fit_columns({{"far", {1e12, 1e12 + 2, 1e12, 1e12 + 2}}, {"tiny", {0, 0, 4e-60, 4e-60}}}, 1);
  EXPECT_DOUBLE_EQ(done.components[0].mean[0], 1e12 + 1);
  EXPECT_NEAR(done.components[0].covariance[0][0], 1, 1e-12);
  EXPECT_NEAR(done.components[0].covariance[1][1] / 4e-120, 1, 1e-12);
  EXPECT_FALSE(done.components[0].is_flat);
}

TEST(mixture, widens_a_component_that_closes_in_on_a_point) {
  const fit done = fit_columns({{"x", {0, 1, 2, 3, 50, 50}}}, 2);
  EXPECT_TRUE(done.has_converged);
  EXPECT_FALSE(done.components[0].is_flat);
  EXPECT_NEAR(done.components[0].covariance[0][0], 1.25, 1e-9);
  EXPECT_TRUE(done.components[1].is_flat);
  EXPECT_GT(done.components[1].covariance[0][0], 0);
}

TEST(mixture, fits_columns_that_depend_on_each_other) {
  const fit done = fit_columns({{"x", {0, 1, 2, 3}}, {"thrice", {0, 3, 6, 9}}}, 1);
  EXPECT_TRUE(done.has_converged);
  EXPECT_TRUE(done.components[0].is_flat);
  EXPECT_NEAR(done.components[0].covariance[0][1], 3.75, 1e-9);
}

TEST(mixture, gives_up_components_that_lose_their_points) {
  const input table{.source = "", .names = {"x"}, .labels = {}, .data = scale_columns({{"x", {0, 1, 2, 3}}})};
  model start = choose_start(table.data, 3);
  start[0].mean[0] = start[1].mean[0] = -1e4;
  const fit done = fit_with_sluice(sluice::default_runtime(), table.data, start, {});
  EXPECT_EQ(done.components[0].weight + done.components[1].weight, 0);
  EXPECT_NEAR(done.log_likelihood, -2 * (std::log(2 * std::numbers::pi) + 1), 1e-9);
  EXPECT_EQ(draw_fit(table, done).find("nan"), std::string::npos);
}

TEST(mixture, starts_from_rare_rows_that_a_sample_misses) {
  std::vector<double> values(100'000);
  values[777] = 1;
  const model start = choose_start(scale_columns({{"x", values}}), 2);
  EXPECT_LT(start[0].mean[0], start[1].mean[0]);
}

TEST(mixture, refuses_columns_that_it_cannot_fit) {
  EXPECT_THROW(std::ignore = scale_columns(std::vector<example::column>(9, {"x", {0, 1}})), std::invalid_argument);
  EXPECT_THROW(std::ignore = scale_columns({{"x", {-1e308, 1e308}}}), std::invalid_argument);
  EXPECT_THROW(std::ignore = scale_columns({{"x", {0, 1e-200}}}), std::invalid_argument);
}

TEST(mixture, reports_fits_that_disagree) {
  const fit ours{.components = {{.weight = 1}}, .iterations = 1, .seconds = 1};
  fit rival = ours;
  rival.seconds = 3;
  std::ostringstream out;
  print_comparison(out, 1, ours, rival);
  EXPECT_NE(out.str().find("3.00 times"), std::string::npos);
  for (const double wrong : {1e-3, std::nan("")}) {
    rival.components[0].covariance[1][0] = wrong;
    EXPECT_THROW(print_comparison(out, 1, ours, rival), std::runtime_error);
  }
}

TEST(mixture, draws_names_as_text) {
  const input table{.source = "", .names = {"<b>", "R&D"}, .labels = {}, .data = scale_columns(make_clouds(2, 2, 50))};
  const std::string picture = draw_fit(table, fit_scaled(table.data, 2));
  EXPECT_NE(picture.find(">&#60;b&#62;</text>"), std::string::npos);
  EXPECT_NE(picture.find(">R&#38;D</text>"), std::string::npos);
}

}  // namespace
}  // namespace mixture
