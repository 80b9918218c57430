// Messages between MPI ranks as tasks. Link `sluice::mpi`.
#pragma once

#include <sluice/mpi/communicator.hpp>
#include <sluice/mpi/row_split.hpp>
#include <sluice/sluice.hpp>
