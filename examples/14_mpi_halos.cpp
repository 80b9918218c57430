// Messages are tasks, ordered by the data that they read and write, so halos travel while the interior is computed.
// Link sluice::mpi, and run a rank for each GPU: mpirun --bind-to none -n 2 ./14_mpi_halos
#include <cstdio>
#include <sluice/mpi.hpp>
#include <sluice/sluice.hpp>
#include <utility>

using sluice::index_t, sluice::view;

namespace {

constexpr index_t cells = 1000;

struct diffuse {
  SLUICE_FN void operator()(index_t i, view<const double> old, view<double> next) const {
    next[i] = 0.5 * old[i + 1] + 0.25 * (old[i] + old[i + 2]);
  }
};

void solve(const sluice::mpi::communicator& world) {
  // A rank's field is its own cells between two halos. A halo with no neighbour keeps its value, and so is a wall.
  const sluice::mpi::row_split split(world, cells);
  sluice::buffer<double> u(split.field_rows());
  const sluice::range own = split.own();
  if (const sluice::range share = split.share(); share.first <= cells / 2 && cells / 2 < share.last) {
    sluice::fill(u.slice(own.first + cells / 2 - share.first, 1), 100.0);
  }
  sluice::buffer<double> v = u.clone();

  const auto update = [&](index_t first, index_t count) {
    sluice::for_each(count, diffuse{}, u.slice(first - 1, count + 2), v.slice(first, count));
  };
  for (int step = 0; step < 50; ++step) {
    split.exchange_halos(u);
    update(own.first + 1, own.last - own.first - 2);  // Reads no halo, so it need not wait for the messages
    update(own.first, 1);
    update(own.last - 1, 1);
    std::swap(u, v);
  }

  const sluice::buffer<double> whole(cells);
  split.gather(u, whole);
  const double middle = whole.to_vector()[cells / 2];
  if (world.rank() == 0) std::printf("on %d ranks, the middle is at %.4f degrees\n", world.size(), middle);
}

}  // namespace

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  solve(sluice::mpi::communicator(MPI_COMM_WORLD));  // Before any data, as it picks this rank's GPU
  MPI_Finalize();
  return 0;
}
