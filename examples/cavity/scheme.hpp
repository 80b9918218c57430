// The constants of the numerical method, as they follow from a problem.
#pragma once

#include <cmath>
#include <numbers>

#include "cavity/flow.hpp"
#include "cavity/stencils.hpp"

namespace cavity {

inline constexpr index_t sweeps_per_test = 2;

inline double spacing_of(const problem& given) { return 1 / static_cast<double>(given.grid - 1); }

inline transport transport_for(const problem& given) {
  const double h = spacing_of(given);
  return {given.grid - 1, time_step_of(given) / (4 * h * h), time_step_of(given) / (given.reynolds * h * h)};
}

/// Poisson's equation for psi, by red-black over-relaxation with the best factor for a square.
struct inner_solve {
  /// It ends once the root mean square of its residual is this small; the vorticity's is about 6.
  /// Each step goes on from the last one's answer, so the error fades as the flow settles.
  static constexpr double tolerance = 0.1;

  /// Of the sum of squared residuals. NaN ends the solve too, as more sweeps would not mend it.
  struct test {
    double limit;

    SLUICE_FN bool operator()(double squares) const { return squares <= limit || std::isnan(squares); }
  };

  explicit inner_solve(const problem& given)
      : error{std::pow(spacing_of(given), 2)},
        factor(2 / (1 + std::sin(std::numbers::pi * spacing_of(given)))),
        is_enough{std::pow(static_cast<double>(given.grid - 2) * tolerance * error.h_squared, 2)},
        most_tests(2 * (given.grid - 1)) {}

  [[nodiscard]] relax half_sweep(index_t colour) const { return {error, factor, colour}; }

  residual error;
  double factor;
  test is_enough;
  index_t most_tests;  ///< Even from nothing, that many gain eight digits
};

}  // namespace cavity
