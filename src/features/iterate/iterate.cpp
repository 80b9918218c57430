// Puts a loop's condition and checks round its steps.
#include <sluice/detail/call.hpp>

#include "features/iterate/kernels.hpp"
#include "features/iterate/ways.hpp"
#include "submit/feature.hpp"

namespace sluice::detail {

namespace {

void take_steps(const loop_run& run, const region& fault) {
  if (run.steps == 0) return;
  // The checks see what each stage reads and writes only if it is a task.
  if (fault.bytes != 0 || options_of(*run.program.owner).check || (!try_tiles(run) && !try_persistent(run)))
    run_as_launches(run, fault);
}

// The steps beyond the last whole round are taken only if the condition never held.
void take_steps_until(const loop_run& all, const region& fault, const region& count) {
  const loop_program& program = all.program;
  const index_t every = program.test_every;
  const workspace done(program.at, *program.owner, 1, size_of<bool>);
  const index_t none = 0;
  fill_bytes(program.at, count, &none, size_of<index_t>);

  const device_loop rounds(program);
  rounds.run(done.all(), all.steps / every, [&] {
    take_steps({program, all.moves, every, all.first.within(rounds.counter(), every)}, fault);
    const bool yes = true;
    fill_bytes(program.at, done.all(), &yes, size_of<bool>);
    program.submit_test(done.all());
  });
  add_steps(program.at, count, rounds.counter(), every);

  const index_t rest = all.steps % every;
  if (rest == 0) return;
  const device_loop last(program);
  last.run(
      done.all(), 1, [&] { take_steps({program, all.moves, rest, all.first.plus(all.steps - rest)}, fault); }, true);
  add_steps(program.at, count, last.counter(), rest);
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
    throw error("stage " + std::to_string(found.stage) + " declares a reach of " +
                std::to_string(self.stages[static_cast<std::size_t>(found.stage - 1)].reach) + ", and at index " +
                self.text_of(found.at) + (found.was_written ? " writes to " : " touches ") +
                self.text_of(found.touched));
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

void find_owner(loop_program& program) {
  std::vector<use> uses = program.uses;
  uses.push_back(reading(program.tested));
  program.owner = &checked_owner_of(program.at, uses);
}

void submit_iterate(const loop_program& program, index_t steps, const region& count) {
  if (steps < 0) reject(program.at, "steps is {}, which is negative", {steps});
  note_value(steps);
  const swaps moves(program);
  const bool is_checked = program.checks_reach && std::ranges::any_of(program.stages, [](const stage_facts& each) {
                            return each.rank != 0 && each.reach != no_reach;
                          });
  const workspace fault = is_checked ? workspace(program.at, *program.owner, 1, size_of<reach_fault>) : workspace();
  {
    const outside_steps once(loop_part::before);
    const char zero = 0;
    fill_bytes(program.at, fault.all(), &zero, 1);
  }
  const loop_run all{program, moves, steps, {}};
  program.test_every != 0 ? take_steps_until(all, fault.all(), count) : take_steps(all, fault.all());
  if (is_checked) submit_verdict(program, fault.all());
}

}  // namespace sluice::detail
