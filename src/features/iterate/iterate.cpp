// Puts a loop's condition and checks round its steps.
#include <sluice/detail/call.hpp>

#include "features/iterate/kernels.hpp"
#include "features/iterate/trials.hpp"
#include "submit/feature.hpp"

namespace sluice::detail {

namespace {

void take_steps(const loop_call& call, index_t steps) {
  const loop_program& program = call.program;
  way_set ways(call, steps);
  // The checks see what each stage reads and writes only if it is a task.
  if (call.fault.bytes != 0 || options_of(*program.owner).check) {
    return run_in(call, ways.make({}), "the checks need that", steps);
  }
  if (const way_kind wanted = this_threads_loop_hints().wanted; wanted != way_kind::best) {
    const named_way hinted = ways.make({.how = wanted});
    if (hinted.way) return run_in(call, hinted, "it was told to", steps);
  }
  if (std::ranges::any_of(program.stages, &stage_facts::reduces)) {
    return run_in(call, ways.by_sizes(), "its sizes alone choose, so that its sums have the same bits at every run",
                  steps);
  }
  // A body must be the same each time that it is recorded.
  if (is_recording()) return run_in(call, ways.by_sizes(), "inside another loop, its sizes alone choose", steps);
  run_and_learn(call, ways, steps);
}

struct report_fault {
  std::vector<stage_facts> stages;
  const reach_fault* fault;

  [[nodiscard]] std::string text_of(const index_t (&indices)[3]) const {
    const int rank = stages[static_cast<std::size_t>(fault->stage - 1)].rank;
    std::string text = rank > 1 ? "(" : "";
    for (int d = 0; d < rank; ++d) text += (d > 0 ? ", " : "") + std::to_string(indices[d]);
    return rank > 1 ? text + ")" : text;
  }

  static void run(void* arguments, stream_handle /*stream*/) {
    const auto& self = *static_cast<report_fault*>(arguments);
    const reach_fault& found = *self.fault;
    if (found.stage == 0) return;
    const reach_facts& reach = self.stages[static_cast<std::size_t>(found.stage - 1)].reach;
    const std::string deed = found.what == reach_fault::kind::took_pointer
                                 ? " takes the data() of a view"
                                 : (found.what == reach_fault::kind::wrote_neighbour ? " writes to " : " touches ") +
                                       self.text_of(found.touched);
    throw error("stage " + std::to_string(found.stage) + " declares a " +
                (reach.is_periodic() ? "periodic " : (reach.is_local ? "local " : "")) + "reach of " +
                std::to_string(reach.distance) + ", and at index " + self.text_of(found.at) + deed);
  }
};

/// Spoils what the loop wrote if a stage has gone too far.
void submit_verdict(const loop_program& program, const region& fault) {
  std::vector<use> uses{updating(fault)};
  for (const use& each : program.uses) {
    // An enclosing loop passes the failure on by itself.
    if (each.mode != access_mode::read && !is_recording())
      uses.push_back({.data = each.data, .mode = access_mode::update, .is_passed = false});
  }
  const outside_steps once(loop_part::after);
  draft task(program.at, task_kind::host_call, uses.data(), static_cast<int>(uses.size()));
  task.set_arguments([&] { return report_fault{.stages = program.stages, .fault = pointer_in<reach_fault>(uses[0])}; });
  task.submit_call(&report_fault::run);
}

}  // namespace

loop_hints& this_threads_loop_hints() {
  constinit thread_local loop_hints hints;
  return hints;
}

// The steps beyond the last whole round are taken only if the condition never held.
void loop_way::run(index_t steps, index_t first) const {
  const loop_program& program = call_.program;
  const step_count start = step_count().plus(first);
  const index_t every = program.test_every;
  if (steps == 0) return;
  if (every == 0) return take(steps, start);
  if (steps >= every) {
    const device_loop rounds(program);
    const auto take_round = [&] {
      take(every, start.within(rounds.counter(), every));
      const bool yes = true;
      fill_bytes(program.at, call_.has_held, &yes, size_of<bool>);
      program.submit_test(call_.has_held);
    };
    rounds.run(call_.has_held, steps / every, take_round, true);
    add_steps(program.at, call_.count, rounds.counter(), every);
  }
  const index_t rest = steps % every;
  if (rest == 0) return;
  const device_loop last(program);
  last.run(call_.has_held, 1, [&] { take(rest, start.plus(steps - rest)); }, true);
  add_steps(program.at, call_.count, last.counter(), rest);
}

void find_owner(loop_program& program) {
  std::vector<use> uses = program.uses;
  uses.push_back(reading(program.tested));
  program.owner = &checked_owner_of(program.at, uses);
}

void submit_iterate(const loop_program& program, index_t steps, const region& count) {
  if (steps < 0) reject(program.at, "steps is {}, which is negative", {steps});
  check_fit_with_workspaces(program.at, *program.owner, program.uses);
  note_value(steps);
  const swaps moves(program);
  const bool is_checked = program.checks_reach && has_any_reach(program);
  const workspace fault = is_checked ? workspace(program.at, *program.owner, 1, size_of<reach_fault>) : workspace();
  const char zero = 0;
  {
    const outside_steps once(loop_part::before);
    fill_bytes(program.at, fault.all(), &zero, 1);
  }
  const workspace has_held =
      program.test_every != 0 ? workspace(program.at, *program.owner, 1, size_of<bool>) : workspace();
  fill_bytes(program.at, has_held.all(), &zero, 1);
  fill_bytes(program.at, count, &zero, 1);
  if (steps != 0)
    take_steps({.program = program, .moves = moves, .fault = fault.all(), .has_held = has_held.all(), .count = count},
               steps);
  if (is_checked) submit_verdict(program, fault.all());
}

}  // namespace sluice::detail
