// mpi [VARIABLE]
// Messages between two ranks, on the device that SLUICE_DEVICE names. VARIABLE is one by which a launcher tells a
// rank its number on the node, and so its GPU.
#include <sluice/mpi.hpp>
#include <sluice/mpi/communicator.hpp>
#include <sluice/mpi/row_split.hpp>

#include "expect.hpp"

namespace released {
namespace {

using sluice::mpi::communicator;

struct append_digit {
  int operator()(int a, int b) const { return 10 * a + b; }
};

void point_to_point(const communicator& world) {
  const int me = world.rank();
  const int other = 1 - me;
  const sluice::buffer<int> x(ints{me, 10 + me});
  const sluice::buffer<int> y(2);
  world.exchange(x, other, y, other);
  EXPECT(y.to_vector() == ints{other, 10 + other});
  world.send(x, me == 0 ? 1 : MPI_PROC_NULL);
  world.receive(x, me == 1 ? 0 : MPI_PROC_NULL);
  EXPECT(x.to_vector() == ints{0, 10});
}

void collectives(const communicator& world) {
  const sluice::scalar<int> mine(world.rank() + 1);
  const sluice::scalar<int> result;
  const auto reduced = [&](auto op) {
    world.all_reduce(mine, result, op);
    return result.get();
  };
  EXPECT(reduced(sluice::plus{}) == 3 && reduced(append_digit{}) == 12);
  EXPECT(reduced(sluice::minimum{}) == 1 && reduced(sluice::maximum{}) == 2);
  const sluice::buffer<int> all(2);
  world.all_gather(mine, all);
  world.all_reduce(all, sluice::plus{});
  world.broadcast(mine, 1);
  EXPECT(all.to_vector() == ints{2, 4} && mine.get() == 2);
}

void halos(const communicator& world) {
  const bool is_first = world.rank() == 0;
  const sluice::mpi::row_split split(world, 4);
  EXPECT(split.share_of(1).first == 2 && split.share_of(1).last == 4 && split.share().last == (is_first ? 2 : 4));
  EXPECT(split.own().first == 1 && split.own().last == 3 && split.field_rows() == 4);
  const sluice::buffer<int> field(is_first ? ints{9, 1, 2, 9} : ints{9, 3, 4, 9});
  const sluice::buffer<int> whole(4);
  split.exchange_halos(field);
  split.gather(field, whole);
  EXPECT(field.to_vector() == (is_first ? ints{9, 1, 2, 3} : ints{2, 3, 4, 9}) &&
         whole.to_vector() == ints{1, 2, 3, 4});

  const sluice::mpi::split_options ring{.halo = 2, .periodic = true};
  const sluice::buffer<int> wide(is_first ? ints{0, 0, 1, 2, 0, 0} : ints{0, 0, 3, 4, 0, 0});
  sluice::mpi::row_split(world, 4, ring).exchange_halos(wide.reshape(6, 1));
  EXPECT(wide.to_vector() == (is_first ? ints{3, 4, 1, 2, 3, 4} : ints{1, 2, 3, 4, 1, 2}));
}

void run(const char* variable) {
  if (variable != nullptr) {
    unsetenv("OMPI_COMM_WORLD_LOCAL_RANK");
    unsetenv("MPI_LOCALRANKID");
    setenv(variable, "5", 1);
  }
  const communicator world(MPI_COMM_WORLD);
  int rank = -1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  EXPECT(world.size() == 2 && world.rank() == rank);
  const int on_node = variable != nullptr ? 5 : rank;
  EXPECT(sluice::default_runtime().device() ==
         (wants_gpu() ? sluice::device::cuda(on_node % sluice::device::cuda_count()) : sluice::device::cpu));
  if (std::getenv("SLUICE_MPI_STAGING") != nullptr) EXPECT(!world.is_cuda_aware());

  communicator handle(MPI_COMM_SELF);
  EXPECT(handle.size() == 1);
  handle = world;
  point_to_point(handle);
  collectives(communicator(world));
  halos(world);
}

}  // namespace
}  // namespace released

int main(int argc, char** argv) {
  if (released::lacks_gpu()) return released::skipped;
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  released::run(argc > 1 ? argv[1] : nullptr);
  MPI_Finalize();
}
