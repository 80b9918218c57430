// The problem and its solution, as the host holds them. Lengths are in sides of the cavity, and
// speeds in that of the lid.
#pragma once

#include <optional>

#include "common/field.hpp"

namespace cavity {

using example::field;
using sluice::index_t;

struct problem {
  double reynolds = 100;
  index_t grid = 129;               ///< Points along a side, with the walls
  std::optional<double> time_step;  ///< Without one, `time_step_of` chooses
  index_t most_steps = 200'000;
  index_t snapshot_every = 1000;  ///< Steps
  double tolerance = 1e-5;        ///< The flow is steady once a snapshot's `change` is less
  bool on_chip = false;           ///< Whether all steps between two snapshots are one `iterate`
};

[[nodiscard]] double time_step_of(const problem& given);

struct snapshot {
  index_t step = 0;
  double time = 0;
  index_t sweeps = 0;  ///< Of the inner solve, in all steps so far
  double change = 0;   ///< The most that psi has changed since the snapshot before, per unit of time
  bool is_steady = false;
  field psi;  ///< The stream function
};

struct velocity {
  field u;
  field v;
};

[[nodiscard]] velocity velocity_of(const field& psi);

}  // namespace cavity
