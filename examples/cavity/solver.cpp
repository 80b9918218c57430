#include "cavity/solver.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numbers>
#include <sluice/algorithm/reduce.hpp>
#include <sluice/loop.hpp>
#include <sluice/sluice.hpp>

#include "cavity/stencils.hpp"

namespace cavity {
namespace {

constexpr index_t subdomains = 3;

/// The inner solve ends once the root mean square of its residual is this small; the vorticity's is
/// about 6. Each step goes on from the last one's answer, so the error fades as the flow settles.
constexpr double inner_tolerance = 0.1;
constexpr index_t sweeps_per_test = 2;

/// The host may submit this many snapshots beyond the last whose verdict it knows.
constexpr std::size_t snapshots_ahead = 1;

using grid = sluice::buffer<double, 2>;

/// For the `k`th cell inside the walls. 32 bits are enough, and divide faster.
struct squared_residual {
  residual error;

  SLUICE_FN double operator()(index_t k, view<const double, 2> psi, view<const double, 2> omega) const {
    const auto cell = static_cast<unsigned>(k);
    const auto width = static_cast<unsigned>(psi.extent(1) - 2);
    const double value = error(1 + cell / width, 1 + cell % width, psi, omega);
    return value * value;
  }
};

/// NaN ends the solve too, as more sweeps would not mend it.
struct test_residual {
  double limit;

  SLUICE_FN void operator()(index_t /*only*/, double squares, bool& done, index_t& sweeps) const {
    done = squares <= limit || std::isnan(squares);
    sweeps += sweeps_per_test;
  }
};

/// The rows from `first` up to `last`, as a task's argument.
template <class T>
auto rows_of(const grid& whole, index_t first, index_t last) {
  return sluice::pack<band<T>>(whole.slice(first, last - first), first);
}

/// The fields on the device. Nothing here waits.
class simulation {
 public:
  simulation(const sluice::runtime& rt, const problem& given)
      : on_chip_(given.on_chip),
        last_(given.grid - 1),
        h_(1 / static_cast<double>(last_)),
        transport_{last_, time_step_of(given) / (4 * h_ * h_), time_step_of(given) / (given.reynolds * h_ * h_)},
        psi_(rt, {given.grid, given.grid}),
        omega_(psi_.clone()),
        next_omega_(psi_.clone()),
        squares_(rt),
        done_(rt),
        sweeps_(rt) {}

  void step() {
    for (index_t part = 0; part < subdomains; ++part) {
      move_vorticity(1 + (last_ - 1) * part / subdomains, 1 + (last_ - 1) * (part + 1) / subdomains);
    }
    omega_.swap(next_omega_);
    solve_for_psi();
  }

  /// Returns whether the run is over. The host task reads copies, so later steps need not wait for it.
  sluice::scalar<bool> send_snapshot(const sluice::runtime& rt, index_t step, monitor& to,
                                     const sluice::token& order) const {
    const sluice::scalar<index_t> sweeps(rt);
    sluice::copy(sweeps_, sweeps);
    const sluice::scalar<bool> is_over(rt);
    sluice::on_host(
        [step, &to](std::span<const double> psi, index_t count, bool& verdict) { verdict = to.take(step, count, psi); },
        psi_.clone(), sweeps, sluice::discard(is_over), sluice::also(order));
    return is_over;
  }

 private:
  /// Subdomains read a row of each other's, but write only their own, so they may run side by side.
  void move_vorticity(index_t first, index_t last) const {
    sluice::for_each({sluice::range(first, last), sluice::range(1, last_)}, transport_,
                     rows_of<const double>(psi_, first - 1, last + 1),
                     rows_of<const double>(omega_, first - 1, last + 1), rows_of<double>(next_omega_, first, last));
  }

  void sweep(const relax& red, const relax& black) const {
    const sluice::range inside(1, last_);
    if (on_chip_) {
      return sluice::iterate(sweeps_per_test, sluice::stage({inside, inside}, red, psi_, omega_).reach(1),
                             sluice::stage({inside, inside}, black, psi_, omega_).reach(1));
    }
    for (index_t k = 0; k < sweeps_per_test; ++k) {
      for (const relax& half : {red, black}) sluice::for_each({inside, inside}, half, psi_, omega_);
    }
  }

  /// Poisson's equation on the whole domain, by red-black over-relaxation with the best factor for a square.
  void solve_for_psi() const {
    const index_t cells = (last_ - 1) * (last_ - 1);
    const residual error{h_ * h_};
    const double factor = 2 / (1 + std::sin(std::numbers::pi * h_));
    const double limit = static_cast<double>(cells) * std::pow(inner_tolerance * h_ * h_, 2);
    const index_t most_tests = 2 * last_;  // Even from nothing, that many gain eight digits
    sluice::repeat_until(done_, most_tests, [&] {
      sweep(relax{error, factor, 0}, relax{error, factor, 1});
      sluice::transform_reduce(cells, 0.0, sluice::plus{}, squared_residual{error}, psi_, omega_,
                               sluice::into(squares_));
      sluice::for_each(1, test_residual{limit}, squares_, done_, sweeps_);
    });
  }

  bool on_chip_;
  index_t last_;
  double h_;
  transport transport_;
  grid psi_;
  grid omega_;
  grid next_omega_;
  sluice::scalar<double> squares_;
  sluice::scalar<bool> done_;
  sluice::scalar<index_t> sweeps_;
};

void run(const sluice::runtime& rt, const problem& given, monitor& judge, const sluice::token& order) {
  simulation flow(rt, given);
  std::deque<sluice::scalar<bool>> verdicts;
  for (index_t step = 1; step <= given.most_steps; ++step) {
    flow.step();
    if (step % given.snapshot_every != 0 && step != given.most_steps) continue;
    verdicts.push_back(flow.send_snapshot(rt, step, judge, order));
    if (verdicts.size() <= snapshots_ahead) continue;
    if (verdicts.front().get()) return;  // The loop's only wait; the device has later steps to get on with
    verdicts.pop_front();
  }
}

}  // namespace

snapshot solve(const sluice::runtime& rt, const problem& given, const observer& show) {
  monitor judge(given, show);
  const sluice::token order(rt);
  try {
    run(rt, given, judge, order);
  } catch (...) {
    order.wait();  // Pending snapshots refer to `judge`
    throw;
  }
  order.wait();
  return judge.result();
}

}  // namespace cavity
