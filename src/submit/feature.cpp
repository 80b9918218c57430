#include "submit/feature.hpp"

#include "engine/core.hpp"
#include "submit/borrow_state.hpp"
#include "submit/fit.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

core& checked_owner_of(const site& at, std::span<const use> uses) {
  core& owner = owner_of(at, uses);
  const borrow_lock checks_expiry(at, uses);
  return owner;
}

// Each may lie in a piece of its own.
constexpr index_t small_workspaces = 6;

void check_fit_with_workspaces(const site& at, core& runtime, std::span<const use> uses) {
  check_fit(at, runtime, uses, small_workspaces);
}

bool has_room_beside(const site& at, core& runtime, std::span<const use> uses, index_t allocations, index_t bytes) {
  const pager* paging = runtime.paging.get();
  return paging == nullptr ||
         footprint_of(at, *paging, uses, small_workspaces + 2 * allocations) + bytes <= paging->room();
}

const backend_traits& traits_of(const core& runtime) { return runtime.traits; }
const runtime_options& options_of(const core& runtime) { return runtime.options; }
memory_pools& pools_of(core& runtime) { return runtime.pools; }
extension_set& extensions_of(core& runtime) { return runtime.extensions; }
bool is_device_intact(const core& runtime) { return runtime.device->is_intact(); }

void make_remark(core& runtime, const site& at, const remark& made) {
  if (runtime.diagnostics) runtime.diagnostics->on_remark(at, made);
}

bool is_inside_a_task() { return this_thread().running != nullptr; }
void never_pace_this_thread() { this_thread().skips_pacing = true; }

deferred_run::deferred_run(core& owner, task& call) : owner_(owner), call_(call) {
  if (!owner_.failures.admit(call_)) throw error(owner_.failures.objection_to(call_));
  if (call_.runs_alone) inspection_ = owner_.diagnostics->inspect(call_);
}

void deferred_run::copy(const copy_arguments& bytes, memory_kind to, memory_kind from) const {
  if (bytes.bytes == 0) return;
  const body_scope scope(&owner_, &call_);
  owner_.runner.copy_now(call_.at, bytes, to, from);
}

void deferred_run::adopt_thread() const { owner_.device->adopt_thread(); }

void deferred_run::finish(std::string_view failure) {
  if (!failure.empty()) owner_.failures.fail(call_, failure);
  inspection_.reset();
  if (owner_.diagnostics) {
    owner_.diagnostics->on_activity({.what = activity::message, .at = call_.at, .of = &call_, .begin = began_});
  }
  owner_.queue.post({queue_entry::kind::finished, &call_});
}

}  // namespace sluice::detail
