// What the tests of messages share. Every rank runs every test.
#pragma once

#include <sluice/mpi.hpp>

#include "support/gate.hpp"

namespace sluice::test {

/// A fresh communicator over all ranks, with this rank's neighbours on a ring.
struct ring {
  mpi::communicator world{MPI_COMM_WORLD};
  int rank = world.rank();
  int size = world.size();
  int next = (rank + 1) % size;
  int previous = (rank + size - 1) % size;
};

/// Returns once every rank has called it.
inline void meet() { MPI_Barrier(MPI_COMM_WORLD); }

/// More than an MPI sends before the receive is posted.
inline constexpr index_t large = 300'000;

}  // namespace sluice::test
