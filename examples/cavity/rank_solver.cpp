// The solver for MPI ranks, each of which holds some rows. Every cell gets the arithmetic of solver.cpp,
// so the answer is the same, unless the order of the residual's sum tips a test.
#include <sluice/algorithm/reduce.hpp>
#include <sluice/mpi.hpp>
#include <stdexcept>

#include "cavity/job.hpp"
#include "cavity/scheme.hpp"
#include "cavity/simulation.hpp"

namespace cavity {
namespace {

/// The rows between floor and lid are shared out. Those two walls are the halos that have no neighbour.
class own_rows final : public simulation {
 public:
  own_rows(const sluice::mpi::communicator& world, const sluice::runtime& rt, const problem& given)
      : world_(world),
        rt_(rt),
        side_(given.grid),
        split_(world, side_ - 2),
        base_(split_.share().first),
        transport_(transport_for(given)),
        inner_(given),
        flow_(rt, split_.field_rows(), side_) {}

  void advance(index_t steps) override {
    for (index_t k = 0; k < steps; ++k) step();
  }

  [[nodiscard]] grid copy_of_psi() const override {
    const grid whole(rt_, {side_, side_});
    split_.gather(flow_.psi, whole.slice(1, side_ - 2));
    return whole;
  }

  void copy_sweeps(const sluice::scalar<index_t>& to) const override { sluice::fill(to, sweeps_); }

 private:
  void step() {
    const auto [first, last] = split_.own();
    split_.exchange_halos(flow_.omega);
    move_vorticity(first + 1, last - 1);  // It reads no halo, so it runs while they travel
    move_vorticity(first, first + 1);
    move_vorticity(std::max(last - 1, first + 1), last);
    flow_.omega.swap(flow_.next_omega);
    solve_for_psi();
  }

  /// These take the rows of this rank's fields.
  template <class T>
  [[nodiscard]] auto rows_of(const grid& field, index_t first, index_t last) const {
    return sluice::pack<band<T>>(field.slice(first, last - first), base_ + first);
  }

  void move_vorticity(index_t first, index_t last) const {
    if (first >= last) return;
    sluice::for_each({sluice::range(base_ + first, base_ + last), sluice::range(1, side_ - 1)}, transport_,
                     rows_of<const double>(flow_.psi, first - 1, last + 1),
                     rows_of<const double>(flow_.omega, first - 1, last + 1),
                     rows_of<double>(flow_.next_omega, first, last));
  }

  void sweep() const {
    for (const index_t colour : {0, 1}) {
      sluice::for_each({split_.own(), sluice::range(1, side_ - 1)}, inner_.half_sweep((base_ + colour) % 2), flow_.psi,
                       flow_.omega);
      split_.exchange_halos(flow_.psi);
    }
  }

  /// Messages need the host, so this is a plain loop and no `repeat_until`.
  void solve_for_psi() {
    const index_t cells = (split_.field_rows() - 2) * (side_ - 2);
    for (index_t test = 0; test < inner_.most_tests; ++test) {
      for (index_t k = 0; k < sweeps_per_test; ++k, ++sweeps_) sweep();
      sluice::transform_reduce(cells, 0.0, sluice::plus{}, squared_residual{inner_.error}, flow_.psi, flow_.omega,
                               sluice::into(flow_.squares));
      world_.all_reduce(flow_.squares, sluice::plus{});
      if (inner_.is_enough(flow_.squares.get())) return;
    }
  }

  sluice::mpi::communicator world_;
  sluice::runtime rt_;
  index_t side_;
  sluice::mpi::row_split split_;
  index_t base_;  // The index in the whole grid of the fields' row 0
  transport transport_;
  inner_solve inner_;
  fields flow_;
  index_t sweeps_ = 0;
};

void check_fits(const problem& given, int ranks) {
  if (given.on_chip) throw std::invalid_argument("--on-chip is for one process without mpirun: tiles send no messages");
  if (given.grid - 2 >= ranks) return;
  throw std::invalid_argument("--grid " + std::to_string(given.grid) + " has rows for " +
                              std::to_string(given.grid - 2) + " ranks, and there are " + std::to_string(ranks));
}

}  // namespace

void take_part_as_rank(const program& body) {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  const sluice::mpi::communicator world(MPI_COMM_WORLD);
  const auto solve_own_rows = [&](const sluice::runtime& rt, const problem& given, const observer& show) {
    check_fits(given, world.size());
    own_rows flow(world, rt, given);
    return run_to_the_end(rt, given, flow, show);
  };
  body({.ranks = world.size(), .is_first = world.rank() == 0, .solve = solve_own_rows});
  MPI_Finalize();
}

}  // namespace cavity
