#include "features/iterate/ways.hpp"

namespace sluice::detail {

void run_as_launches(const loop_run& run, const region& fault) {
  const loop_program& program = run.program;
  const std::vector<char> is_field =
      program.checks_reach ? find_fields(program) : std::vector<char>(program.uses.size());
  std::vector<use> uses;
  const auto submit_step = [&](index_t step, const step_count& number) {
    for (std::size_t index = 0; index < program.stages.size(); ++index) {
      const stage_facts& stage = program.stages[index];
      if (stage.rank == 0) continue;
      const std::span own = run.moves.uses_at(step).subspan(stage.first_use, stage.use_count);
      uses.assign(own.begin(), own.end());
      number.add_uses(uses);
      uses.push_back(updating(stage.reach != no_reach ? fault : region()));
      draft task(program.at, task_kind::portable_kernel, uses.data(), static_cast<int>(uses.size()));
      const reach_check check{.fault = pointer_in<reach_fault>(uses.back()),
                              .stage = static_cast<index_t>(index) + 1,
                              .is_field = is_field.data() + stage.first_use};
      program.submit_stage(index, task, uses.data(), number.source(), &check);
    }
  };
  // A pass of the loop on the device costs as much as five small launches.
  constexpr index_t launches_in_a_pass = 256;
  if (const index_t launches = launches_in_a_step(program); launches != 0) {
    repeat(program,
           {.count = run.steps,
            .cycle = run.moves.period(),
            .steps_in_each = 1,
            .launches_in_each = launches,
            .most_launches_in_a_pass = launches_in_a_pass},
           run.first, submit_step);
  }
  run.moves.restore(run.steps);
  this_threads_loop_hints().taken = loop_hints::way::launches;
}

}  // namespace sluice::detail
