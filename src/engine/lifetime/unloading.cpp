#include "engine/lifetime/unloading.hpp"

#include "base/tuning.hpp"
#include "engine/core.hpp"
#include "engine/lifetime/exit.hpp"
#include "engine/lifetime/registry.hpp"
#include "engine/request.hpp"
#include "task/loop_plan.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

namespace {

bool points_into(const task& of, address_range code) {
  return code.holds(of.at.call) || code.holds(of.at.where.file) || code.holds(of.op) || code.holds(of.code) ||
         code.holds(of.entry) || code.holds(of.body);
}

// A task that unloads a module may itself be what that module's tasks wait for, so it gives up if none ends.
void await_and_forget(address_range code, bool is_kept) {
  if (!has_had_a_runtime()) return;
  const bool may_give_up = this_thread().running != nullptr;
  clock::duration pause = tuning::waiter_spin;
  index_t last_count = 0;
  for (clock::time_point last_change = clock::now();;
       pause = std::min<clock::duration>(2 * pause, tuning::stall_timeout / 8)) {
    index_t count = 0;
    for (const storage_ref& hold : hold_runtimes()) {
      request question(request::kind::forget_code);
      question.code = code;
      question.ask(hold.get()->owner->queue);
      count += question.stats.pending_tasks;
    }
    if (std::exchange(last_count, count) != count) last_change = clock::now();
    if (count == 0 || (may_give_up && clock::now() - last_change > 4 * tuning::stall_timeout)) break;
    std::this_thread::sleep_for(pause);
  }
  // Then this is the exit. The hook of a runtime that a library made before `main` has yet to run, and needs these.
  if (is_kept) return;
  for (const storage_ref& hold : hold_runtimes()) {
    hold.get()->owner->errors.drop_handler_in(code);
    hold.get()->owner->extensions.drop_those_in(code);
  }
}

}  // namespace

bool needs_code(const task& open, bool has_ended, address_range code) {
  if (points_into(open, code)) return true;
  if (!open.op->is_loop) return false;
  if (has_ended) return true;  // Its members may be being destroyed
  return std::ranges::any_of(loop_plan::of(open).instructions(), [&](const loop_plan::instruction& part) {
    return std::ranges::any_of(part.tasks, [&](const task* member) { return points_into(*member, code); });
  });
}

// The headers name these two weakly, which brings no file in from a static library. The dispatcher's use of
// `needs_code` does.

void note_module_loaded(const void* inside, const cuda_runtime_calls& cuda) noexcept {
  watch_main_thread();
  add_module(inside, cuda);
}

void note_module_unloading(const void* inside, bool is_last) noexcept {
  if (!this_process.is_exiting) remove_module(inside, is_last, &await_and_forget);
}

}  // namespace sluice::detail
