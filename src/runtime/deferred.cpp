#include "runtime/deferred.hpp"

#include "diagnose/timing.hpp"

namespace sluice::detail {

deferred_run::deferred_run(core& owner, task& call) : owner_(owner), call_(call) {
  if (!owner_.failures.admit(call_)) throw error(owner_.failures.objection_to(call_));
  if (owner_.checks) check_.emplace(*owner_.checks, call_);
}

void deferred_run::copy(const copy_arguments& bytes, memory_kind to, memory_kind from) const {
  if (bytes.bytes == 0) return;
  const body_scope scope(&owner_, &call_);
  timed_copy(owner_, call_.at, bytes, to, from);
}

void deferred_run::finish(std::string_view failure) {
  if (!failure.empty()) owner_.failures.fail(call_, failure);
  check_.reset();
  if (owner_.watcher) {
    owner_.watcher->note_activity({.what = activity::message, .at = call_.at, .of = &call_, .begin = began_});
  }
  owner_.letters.post({letter::kind::finished, &call_});
}

}  // namespace sluice::detail
