// Whether this process solves alone, or as one rank of an MPI job.
#pragma once

#include "cavity/solver.hpp"

namespace cavity {

/// A process's part in the job.
struct part {
  int ranks = 1;
  bool is_first = true;
  /// As `cavity::solve`. Every rank gets the whole result.
  std::function<snapshot(const sluice::runtime&, const problem&, const observer&)> solve;
};

using program = std::function<void(const part&)>;

/// Calls `body` as a rank if a launcher such as `mpirun` started this process, and else alone.
void take_part(const program& body);

/// Starts MPI and calls `body`. If that throws, MPI is not finalised, so the launcher ends the other ranks.
void take_part_as_rank(const program& body);

}  // namespace cavity
