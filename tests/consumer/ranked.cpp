#include <cstdio>
#include <sluice/mpi.hpp>

int main() try {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  const sluice::mpi::communicator world(MPI_COMM_WORLD);
  const sluice::scalar<int> count(1);
  world.all_reduce(count, sluice::plus{});
  if (world.rank() == 0) std::printf("%d ranks\n", count.get());
  MPI_Finalize();
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return 1;
}
