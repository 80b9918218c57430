// The ways to take some steps of a loop. Each leaves all contents in their own memory.
#pragma once

#include <optional>

#include "features/iterate/hints.hpp"
#include "features/iterate/step_count.hpp"
#include "features/iterate/swaps.hpp"

namespace sluice::detail {

struct loop_run {
  const loop_program& program;
  const swaps& moves;
  index_t steps;
  step_count first;
};

inline index_t items_of_stage(const stage_facts& stage) {
  index_t items = stage.rank == 0 ? 0 : 1;
  for (int d = 0; d < stage.rank; ++d) items *= stage.ranges[d].last - stage.ranges[d].first;
  return items;
}

inline index_t launches_in_a_step(const loop_program& program) {
  return std::ranges::count_if(program.stages, [](const stage_facts& each) { return items_of_stage(each) != 0; });
}

/// For each use, whether a declared reach holds for it.
std::vector<char> find_fields(const loop_program& program);

/// A launch for each stage. `fault` is for a build that checks reaches.
void run_as_launches(const loop_run& run, const region& fault);

/// These say whether they have taken the steps. They do not where they cannot, or would be slower.
bool try_persistent(const loop_run& run);
bool try_tiles(const loop_run& run);

}  // namespace sluice::detail
