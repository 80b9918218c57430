#include <gtest/gtest.h>

#include <chrono>
#include <cmath>
#include <thread>

#include "cavity/picture.hpp"
#include "cavity/solver.hpp"
#include "common/contour.hpp"
#include "public_data.hpp"

namespace cavity {
namespace {

problem small(index_t grid, index_t snapshot_every = 25) {
  problem given;
  given.reynolds = 50;
  given.grid = grid;
  given.snapshot_every = snapshot_every;
  return given;
}

snapshot run(const problem& given, const observer& show = {}) { return solve(sluice::default_runtime(), given, show); }

/// With a point beyond the wall, placed so that the fluid sticks to it.
double mirrored(const field& psi, index_t i, index_t j) {
  const index_t last = psi.side - 1;
  const auto inside = [last](index_t k) { return last - std::abs(last - std::abs(k)); };
  return psi(inside(i), inside(j)) + (i > last ? psi.place(2) : 0);
}

/// Advection less diffusion of vorticity, from the stream function alone.
double imbalance(const field& psi, double reynolds, index_t i, index_t j) {
  const double h = psi.place(1);
  const auto laplacian = [h](const auto& f, index_t row, index_t column) {
    return (f(row + 1, column) + f(row - 1, column) + f(row, column + 1) + f(row, column - 1) - 4 * f(row, column)) /
           (h * h);
  };
  const auto omega = [&](index_t row, index_t column) {
    return -laplacian([&](index_t a, index_t b) { return mirrored(psi, a, b); }, row, column);
  };
  const velocity flow = velocity_of(psi);
  const double carried =
      flow.u(i, j) * (omega(i, j + 1) - omega(i, j - 1)) + flow.v(i, j) * (omega(i + 1, j) - omega(i - 1, j));
  return carried / (2 * h) - laplacian(omega, i, j) / reynolds;
}

TEST(cavity, ends_on_the_steady_equations_however_the_rows_divide) {
  for (const index_t grid : {5, 12, 13}) {
    SCOPED_TRACE(grid);
    problem given = small(grid);
    given.tolerance = 1e-9;
    given.most_steps = 2000;
    const snapshot last = run(given);
    EXPECT_TRUE(last.is_steady);
    for (index_t i = 1; i < grid - 1; ++i) {
      for (index_t j = 1; j < grid - 1; ++j) EXPECT_NEAR(imbalance(last.psi, given.reynolds, i, j), 0, 1e-6);
    }
  }
}

TEST(cavity, gives_the_same_flow_on_the_chip) {
  problem given = small(21);
  given.most_steps = 200;
  const snapshot plain = run(given);
  given.on_chip = true;
  const snapshot iterated = run(given);
  EXPECT_EQ(iterated.sweeps, plain.sweeps);
  for (std::size_t k = 0; k < plain.psi.values.size(); ++k)
    ASSERT_NEAR(iterated.psi.values[k], plain.psi.values[k], 1e-12);
}

TEST(cavity, sweeps_until_the_residual_is_small_and_no_longer) {
  std::vector<index_t> sweeps;
  std::ignore = run(small(13, 1), [&](const snapshot& each) { sweeps.push_back(each.sweeps); });
  ASSERT_GT(sweeps.size(), 2);
  EXPECT_GT(sweeps.front(), 2 * (sweeps.back() - sweeps[sweeps.size() - 2]));
}

TEST(cavity, shows_snapshots_in_order_and_each_of_its_own_step) {
  problem given = small(9, 3);
  given.most_steps = 14;
  std::vector<snapshot> shown;
  std::ignore = run(given, [&](const snapshot& each) {
    if (each.step % 6 == 3) std::this_thread::sleep_for(std::chrono::milliseconds(10));  // Lets the next one catch up
    shown.push_back(each);
  });
  std::vector<index_t> steps;
  for (const snapshot& each : shown) {
    steps.push_back(given.most_steps = each.step);
    const snapshot alone = run(given);
    EXPECT_EQ(each.psi.values, alone.psi.values);
    EXPECT_EQ(each.sweeps, alone.sweeps);
  }
  EXPECT_EQ(steps, (std::vector<index_t>{3, 6, 9, 12, 14}));
}

TEST(cavity, ends_on_the_first_steady_snapshot_at_every_run) {
  const problem given = small(9);
  std::vector<snapshot> shown;
  const snapshot last = run(given, [&](const snapshot& each) { shown.push_back(each); });
  ASSERT_GT(shown.size(), 1);
  EXPECT_LT(last.change, given.tolerance);
  EXPECT_GE(shown[shown.size() - 2].change, given.tolerance);
  EXPECT_EQ(last.step, shown.back().step);
  EXPECT_EQ(last.psi.values, run(given).psi.values);
}

TEST(cavity, passes_on_what_its_observer_throws) {
  EXPECT_THROW(std::ignore = run(small(9), [](const snapshot&) { throw std::runtime_error("no room"); }),
               sluice::error);
}

TEST(cavity, interpolates_between_points) {
  const field plane{.side = 2, .values = {0, 1, 10, 11}};
  EXPECT_DOUBLE_EQ(plane.at(0.25, 0.5), 5.25);
  EXPECT_DOUBLE_EQ(plane.at(1, 1), 11);
}

TEST(cavity, outlines_a_peak_and_a_hollow) {
  const auto peak = example::outlines_above({.side = 3, .values = {0, 0, 0, 0, 4, 0, 0, 0, 0}}, 3);
  ASSERT_EQ(peak.size(), 1);
  EXPECT_EQ(peak[0].size(), 5);
  for (const auto [x, y] : peak[0]) EXPECT_DOUBLE_EQ(std::hypot(x - 0.5, y - 0.5), 0.125);
  EXPECT_EQ(example::outlines_above({.side = 3, .values = {4, 4, 4, 4, 0, 4, 4, 4, 4}}, 3).size(), 2);
}

TEST(cavity, credits_ghia_only_beside_the_markers) {
  const problem given = small(9);
  const snapshot last = run(given);
  const std::string with = draw_flow(given, last, {{.which = component::v, .samples = {{0.5, 0.1}}}});
  const std::string without = draw_flow(given, last, {});
  for (const char* text : {ghia_credit, "<circle"}) {
    EXPECT_NE(with.find(text), std::string::npos);
    EXPECT_EQ(without.find(text), std::string::npos);
  }
}

/// The parameters are the device and the Reynolds number.
class ghia : public public_data, public testing::WithParamInterface<std::tuple<std::string, int>> {};

TEST_P(ghia, is_matched_within_two_hundredths) {
  const auto& [device, reynolds] = GetParam();
  if (!IS_FULL_SPEED) GTEST_SKIP() << "needs an optimised build without sanitizers";
  if (device == "cuda" && sluice::device::cuda_count() == 0) GTEST_SKIP() << "needs a GPU";
  problem given;
  given.reynolds = reynolds;
  given.grid = 129;
  const snapshot last =
      solve(sluice::runtime({.device = device == "cuda" ? sluice::device::cuda() : sluice::device::cpu}), given);
  EXPECT_TRUE(last.is_steady);
  for (const component which : {component::u, component::v}) {
    const reference published = read_reference(path_of("ghia1982_" + name_of(which) + ".csv"), which, reynolds);
    EXPECT_LT(largest_difference(velocity_of(last.psi), published).speed, 0.02) << name_of(which);
  }
}

INSTANTIATE_TEST_SUITE_P(cavity, ghia, testing::Combine(testing::Values("cpu", "cuda"), testing::Values(100, 1000)),
                         [](const auto& each) {
                           return std::get<0>(each.param) + "_re" + std::to_string(std::get<1>(each.param));
                         });

}  // namespace
}  // namespace cavity
