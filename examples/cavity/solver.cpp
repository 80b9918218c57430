// A step moves the vorticity explicitly, in slices of rows that may run side by side, and then solves Poisson's
// equation for the stream function from the last step's answer. The differences are of second order.
#include "cavity/solver.hpp"

#include <sluice/algorithm/reduce.hpp>
#include <sluice/loop.hpp>
#include <sluice/sluice.hpp>

#include "cavity/scheme.hpp"
#include "cavity/simulation.hpp"

namespace cavity {
namespace {

constexpr index_t subdomains = 3;

struct test_residual {
  inner_solve::test is_enough;

  SLUICE_FN void operator()(index_t /*only*/, double squares, bool& done, index_t& sweeps) const {
    done = is_enough(squares);
    sweeps += sweeps_per_test;
  }
};

/// The rows from `first` up to `last`, as a task's argument.
template <class T>
auto rows_of(const grid& whole, index_t first, index_t last) {
  return sluice::pack<band<T>>(whole.slice(first, last - first), first);
}

/// Nothing here waits.
class whole_domain final : public simulation {
 public:
  whole_domain(const sluice::runtime& rt, const problem& given)
      : last_(given.grid - 1),
        transport_(transport_for(given)),
        inner_(given),
        flow_(rt, given.grid, given.grid),
        done_(rt),
        sweeps_(rt) {}

  void advance(index_t steps) override {
    for (index_t k = 0; k < steps; ++k) step();
  }

  [[nodiscard]] grid copy_of_psi() const override { return flow_.psi.clone(); }
  void copy_sweeps(const sluice::scalar<index_t>& to) const override { sluice::copy(sweeps_, to); }

 private:
  void step() {
    for (index_t part = 0; part < subdomains; ++part) {
      move_vorticity(1 + (last_ - 1) * part / subdomains, 1 + (last_ - 1) * (part + 1) / subdomains);
    }
    flow_.omega.swap(flow_.next_omega);
    solve_for_psi();
  }

  /// Subdomains read a row of each other's, but write only their own, so they may run side by side.
  void move_vorticity(index_t first, index_t last) const {
    sluice::for_each({sluice::range(first, last), sluice::range(1, last_)}, transport_,
                     rows_of<const double>(flow_.psi, first - 1, last + 1),
                     rows_of<const double>(flow_.omega, first - 1, last + 1),
                     rows_of<double>(flow_.next_omega, first, last));
  }

  void sweep(const relax& red, const relax& black) const {
    const sluice::range inside(1, last_);
    for (index_t k = 0; k < sweeps_per_test; ++k) {
      for (const relax& half : {red, black}) sluice::for_each({inside, inside}, half, flow_.psi, flow_.omega);
    }
  }

  void solve_for_psi() const {
    const index_t cells = (last_ - 1) * (last_ - 1);
    sluice::repeat_until(done_, inner_.most_tests, [&] {
      sweep(inner_.half_sweep(0), inner_.half_sweep(1));
      sluice::transform_reduce(cells, 0.0, sluice::plus{}, squared_residual{inner_.error}, flow_.psi, flow_.omega,
                               sluice::into(flow_.squares));
      sluice::for_each(1, test_residual{inner_.is_enough}, flow_.squares, done_, sweeps_);
    });
  }

  index_t last_;
  transport transport_;
  inner_solve inner_;
  fields flow_;
  sluice::scalar<bool> done_;
  sluice::scalar<index_t> sweeps_;
};

}  // namespace

snapshot solve(const sluice::runtime& rt, const problem& given, const observer& show) {
  if (given.on_chip) return solve_on_chip(rt, given, show);
  whole_domain flow(rt, given);
  return run_to_the_end(rt, given, flow, show);
}

}  // namespace cavity
