// The parts of the program that links sluice::sluice. Each runs on the device that SLUICE_DEVICE names.
#pragma once

#include "../expect.hpp"

namespace released {

void check_algorithms();
void check_atomics();
void check_complex();
void check_data();
void check_loops();
void check_pipelines();
void check_reductions();
void check_runtimes();
void check_tasks();
void check_teams();
/// Only under nvcc, and only on a GPU.
void check_streams();

}  // namespace released
