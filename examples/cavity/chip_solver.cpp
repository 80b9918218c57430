// The steps of solver.cpp as one `iterate`, so that the fields stay on the chip from one snapshot to the next.
//
// Loops of stages do not nest. So a turn of this one is a round of the inner solve, and its first stages move the
// vorticity only if the round before has ended a solve.
#include <sluice/loop.hpp>

#include "cavity/scheme.hpp"
#include "cavity/simulation.hpp"

namespace cavity {
namespace {

using input = view<const double, 2>;
using output = view<double, 2>;

struct progress {
  index_t steps;
  index_t rounds;  ///< Of the inner solve in this step
};

struct move_when_due {
  transport move;

  SLUICE_FN void operator()(index_t i, index_t j, const progress& now, input psi, input omega, output next) const {
    if (now.rounds == 0) move(i, j, {psi, 0}, {omega, 0}, {next, 0});
  }
};

struct adopt_when_due {
  SLUICE_FN void operator()(index_t i, index_t j, const progress& now, input next, output omega) const {
    if (now.rounds == 0) omega(i, j) = next(i, j);
  }
};

struct square_of_residual {
  residual error;

  SLUICE_FN double operator()(index_t i, index_t j, input psi, input omega) const {
    const double value = error(i, j, psi, omega);
    return value * value;
  }
};

struct end_round {
  inner_solve::test is_enough;
  index_t most_rounds;

  SLUICE_FN void operator()(index_t /*only*/, double squares, progress& now, index_t& sweeps) const {
    sweeps += sweeps_per_test;
    if (++now.rounds == most_rounds || is_enough(squares)) now = {.steps = now.steps + 1, .rounds = 0};
  }
};

struct has_taken {
  SLUICE_FN bool operator()(index_t /*only*/, const progress& now, index_t steps) const { return now.steps == steps; }
};

class on_the_chip final : public simulation {
 public:
  on_the_chip(const sluice::runtime& rt, const problem& given)
      : inside_(1, given.grid - 1),
        transport_(transport_for(given)),
        inner_(given),
        flow_(rt, given.grid, given.grid),
        now_(rt),
        sweeps_(rt) {}

  void advance(index_t steps) override {
    static_assert(sweeps_per_test == 2);
    const auto on_cells = [this](const auto& f, const auto&... data) {
      return sluice::stage({inside_, inside_}, f, data...);
    };
    const auto red = on_cells(inner_.half_sweep(0), flow_.psi, flow_.omega).reach(1);
    const auto black = on_cells(inner_.half_sweep(1), flow_.psi, flow_.omega).reach(1);
    goal_ += steps;
    sluice::iterate(steps * inner_.most_tests,
                    on_cells(move_when_due{transport_}, now_, flow_.psi, flow_.omega, flow_.next_omega).reach(1),
                    on_cells(adopt_when_due{}, now_, flow_.next_omega, flow_.omega).reach(0), red, black, red, black,
                    sluice::reduce_stage({inside_, inside_}, 0.0, sluice::plus{}, square_of_residual{inner_.error},
                                         flow_.psi, flow_.omega, sluice::into(flow_.squares))
                        .reach(1),
                    sluice::stage(1, end_round{inner_.is_enough, inner_.most_tests}, flow_.squares, now_, sweeps_),
                    sluice::until(1, 1, has_taken{}, now_, goal_));
  }

  [[nodiscard]] grid copy_of_psi() const override { return flow_.psi.clone(); }
  void copy_sweeps(const sluice::scalar<index_t>& to) const override { sluice::copy(sweeps_, to); }

 private:
  sluice::range inside_;
  transport transport_;
  inner_solve inner_;
  index_t goal_ = 0;
  fields flow_;
  sluice::scalar<progress> now_;
  sluice::scalar<index_t> sweeps_;
};

}  // namespace

snapshot solve_on_chip(const sluice::runtime& rt, const problem& given, const observer& show) {
  on_the_chip flow(rt, given);
  return run_to_the_end(rt, given, flow, show);
}

}  // namespace cavity
