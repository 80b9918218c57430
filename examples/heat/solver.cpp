// Each step is implicit, and is solved by conjugate gradients in one `iterate`. The arrays have a border of one cell,
// which no heat reaches.
#include "heat/solver.hpp"

#include <chrono>
#include <sluice/algorithm/reduce.hpp>
#include <sluice/loop.hpp>

#include "common/errors.hpp"

namespace heat {
namespace {

using grid = sluice::buffer<double, 2>;
using input = sluice::view<const double, 2>;
using output = sluice::view<double, 2>;

/// Row (i, j) of the step's matrix, times x. `kx` and `ky` conduct through a cell's left and lower face.
SLUICE_FN double row_times(index_t i, index_t j, input kx, input ky, input x) {
  const double left = kx(i, j);
  const double right = kx(i, j + 1);
  const double lower = ky(i, j);
  const double upper = ky(i + 1, j);
  return (1 + left + right + lower + upper) * x(i, j) - (left * x(i, j - 1) + right * x(i, j + 1)) -
         (lower * x(i - 1, j) + upper * x(i + 1, j));
}

struct plate {
  sluice::range inside;
  grid density, kx, ky, u;
  grid r, p, w;  ///< The residual, the direction of search, and the matrix times that
  sluice::scalar<double> rr, sum, alpha, beta;
};

/// Takes one step, and returns at once with the number of iterations.
sluice::scalar<index_t> take_step(const plate& x, index_t most_iterations) {
  const auto start = [] SLUICE_FN(index_t i, index_t j, input kx, input ky, input u, output r, output p) {
    const double residual = p(i, j) = r(i, j) = u(i, j) - row_times(i, j, kx, ky, u);
    return residual * residual;
  };
  const auto multiply = [] SLUICE_FN(index_t i, index_t j, input kx, input ky, input p, output w) {
    const double direction = p(i, j);
    return direction * (w(i, j) = row_times(i, j, kx, ky, p));
  };
  const auto find_alpha = [] SLUICE_FN(index_t, double rr, double pw, double& alpha) { alpha = pw > 0 ? rr / pw : 0; };
  const auto descend = [] SLUICE_FN(index_t i, index_t j, double alpha, input w, output r) {
    const double residual = r(i, j) -= alpha * w(i, j);
    return residual * residual;
  };
  const auto find_beta = [] SLUICE_FN(index_t, double next_rr, double& rr, double& beta) {
    beta = rr > 0 ? next_rr / rr : 0;
    rr = next_rr;
  };
  const auto turn = [] SLUICE_FN(index_t i, index_t j, double alpha, double beta, input r, output p, output u) {
    const double direction = p(i, j);
    p(i, j) = r(i, j) + beta * direction;
    u(i, j) += alpha * direction;
  };
  const auto is_solved = [] SLUICE_FN(index_t, double rr) { return rr < 1e-15 * 1e-15; };

  using sluice::discard, sluice::into, sluice::plus, sluice::reduce_stage, sluice::stage, sluice::until;
  const sluice::range in = x.inside;
  sluice::transform_reduce({in, in}, 0.0, plus{}, start, x.kx, x.ky, x.u, x.r, x.p, into(x.rr));
  return sluice::iterate(
      most_iterations,
      reduce_stage({in, in}, 0.0, plus{}, multiply, x.kx, x.ky, x.p, discard(x.w), into(x.sum)).reach(1).local(),
      stage(1, find_alpha, x.rr, x.sum, x.alpha),
      reduce_stage({in, in}, 0.0, plus{}, descend, x.alpha, x.w, x.r, into(x.sum)).reach(0),
      stage(1, find_beta, x.sum, x.rr, x.beta), stage({in, in}, turn, x.alpha, x.beta, x.r, x.p, x.u).reach(0),
      until(1, 1, is_solved, x.rr));
}

/// A dense, cold plate, with a light channel that is hot at one end.
struct set_materials {
  double h;

  SLUICE_FN void operator()(index_t i, index_t j, output density, output u) const {
    struct rectangle {
      double left, right, bottom, top, energy;
    };
    constexpr rectangle channel[] = {{0, 1, 1, 2, 25}, {1, 6, 1, 2, 0.1}, {5, 6, 1, 8, 0.1}, {5, 10, 7, 8, 0.1}};
    const auto touches = [this](index_t cell, double low, double high) {
      return static_cast<double>(cell) * h >= low + h / 100 && static_cast<double>(cell - 1) * h < high - h / 100;
    };
    density(i, j) = 100;
    double energy = 0.0001;
    for (const rectangle& each : channel) {
      if (!touches(j, each.left, each.right) || !touches(i, each.bottom, each.top)) continue;
      density(i, j) = 0.1;
      energy = each.energy;
    }
    u(i, j) = density(i, j) * energy;
  }
};

plate make_plate(const sluice::runtime& rt, index_t cells, double h) {
  const auto array = [&] { return grid(rt, {cells + 2, cells + 2}); };
  const auto number = [&] { return sluice::scalar<double>(rt); };
  const plate x{{1, cells + 1}, array(), array(),  array(),  array(),  array(),
                array(),        array(), number(), number(), number(), number()};
  sluice::for_each({x.inside, x.inside}, set_materials{h}, x.density, x.u);
  const auto set_faces = [] SLUICE_FN(index_t i, index_t j, double scale, input density, output kx, output ky) {
    const auto between = [scale](double a, double b) { return scale * (a + b) / (2 * a * b); };
    if (j > 1) kx(i, j) = between(density(i, j), density(i, j - 1));
    if (i > 1) ky(i, j) = between(density(i, j), density(i - 1, j));
  };
  sluice::for_each({x.inside, x.inside}, set_faces, time_step / (h * h), x.density, x.kx, x.ky);
  return x;
}

}  // namespace

solution solve(const sluice::runtime& rt, const problem& given, const observer& show) {
  const double h = side_length / static_cast<double>(given.cells);
  const index_t most_iterations = 100 * (given.cells + 10);  // A step takes about one for each cell along a side
  const plate x = make_plate(rt, given.cells, h);
  const sluice::scalar<index_t> iterations(rt);
  rt.wait();

  const auto began = std::chrono::steady_clock::now();
  for (index_t step = 1; step <= given.steps; ++step) {
    const auto note = [=](index_t taken, index_t& total) {
      if (taken == most_iterations) example::refuse("step ", step, " has not converged in ", taken, " iterations");
      total += taken;
      show(step, taken);
    };
    sluice::on_host(note, take_step(x, most_iterations), iterations);
  }
  const index_t total = iterations.get();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;

  const auto heat_of = [] SLUICE_FN(double density, double u) { return density * u; };
  return {.temperature = {.side = given.cells, .values = x.u.block(x.inside, x.inside).to_vector()},
          .temperature_sum = h * h * sluice::transform_reduce(x.density, x.u, 0.0, sluice::plus{}, heat_of).get(),
          .iterations = total,
          .seconds = taken.count()};
}

}  // namespace heat
