#include <sluice/runtime.hpp>

#include "api/start.hpp"
#include "base/host_reserve.hpp"
#include "base/site.hpp"
#include "diagnose/diagnostics.hpp"
#include "engine/request.hpp"
#include "engine/waiting/nested_wait.hpp"
#include "memory/late_releases.hpp"
#include "submit/chain.hpp"
#include "submit/ownership.hpp"
#include "task/this_thread.hpp"

namespace sluice {

namespace detail {
namespace {

/// The runtime's observer, once it knows of all that was submitted. It has one if the option is set.
observer& profiler_of(core& owner, const site& at, bool (*is_set)(const runtime_options&), const char* otherwise) {
  check_usable(at, owner);
  if (!is_set(owner.options)) reject(at, otherwise);
  request(request::kind::count).ask(owner.queue);
  return *static_cast<diagnostics&>(*owner.diagnostics).profiler();
}

}  // namespace
}  // namespace detail

using detail::memory_kind;
using detail::request;

runtime::runtime(const runtime_options& options) : runtime(detail::start_runtime(options)) {}

runtime::runtime(const runtime& other) noexcept : core_(other.core_) { ++core_->handles; }

runtime& runtime::operator=(const runtime& other) noexcept {
  runtime copy(other);
  std::swap(core_, copy.core_);
  return *this;
}

runtime::~runtime() {
  if (--core_->handles == 0) core_->maker->close(core_);
}

void runtime::wait(detail::origin where) const {
  const detail::site at{"runtime::wait", where};
  detail::check_usable(at, *core_);
  for (const auto* body = detail::this_thread().running; body != nullptr; body = body->outer) {
    if (body->owner == core_) detail::reject(at, "the wait could never end: it is inside a task of this runtime");
  }
  detail::check_may_wait(at);
  const detail::must_allocate throughout;
  request drained(request::kind::drain);
  drained.source = detail::this_thread().serial;
  drained.answer.nested = detail::nested_wait::of_this_thread(*core_);
  core_->queue.post({detail::queue_entry::kind::request, &drained});
  detail::timed_wait(*core_, at, drained.answer);
  detail::attempt_releases();
  detail::check_answer(at, drained.answer);
}

std::string runtime::report() const {
  return detail::profiler_of(
             *core_, {"runtime::report", {}}, [](const runtime_options& given) { return given.report; },
             "the runtime keeps no report. Set SLUICE_REPORT=1, or its option `report`")
      .report();
}

void runtime::write_trace() const {
  const detail::site at{"runtime::write_trace", {}};
  detail::observer& watcher = detail::profiler_of(
      *core_, at, [](const runtime_options& given) { return !given.trace.empty(); },
      "the runtime keeps no trace. Set SLUICE_TRACE=file.json, or its option `trace`");
  detail::blaming(at, [&] { watcher.write_traces(); });
}

runtime_stats runtime::stats() const {
  detail::check_usable({"runtime::stats", {}}, *core_);
  request counted(request::kind::count);
  counted.ask(core_->queue);
  counted.stats.live_bytes = core_->pools[memory_kind::device].live();
  counted.stats.reserved_bytes = core_->pools[memory_kind::device].reserved();
  counted.stats.pinned_bytes = core_->pools[memory_kind::pinned].reserved();
  if (core_->paging) core_->paging->memory().count(counted.stats);
  core_->extensions.count(counted.stats);
  return counted.stats;
}

void runtime::trim() const {
  detail::check_usable({"runtime::trim", {}}, *core_);
  request(request::kind::count).ask(core_->queue);  // To catch up with the drops so far
  for (const memory_kind kind : detail::memory_pools::kinds) {
    core_->pools[kind].trim();
  }
}

device runtime::device() const {
  detail::check_maker({"runtime::device", {}}, *core_);
  return core_->traits.device;
}

void runtime::set_handler(detail::error_handler handler) const {
  if (core_->maker != &detail::this_copy()) handler.destroy(handler.state);
  detail::check_maker({"runtime::on_error", {}}, *core_);
  core_->errors.set_handler(handler);
}

runtime& default_runtime() {
  detail::keep_engine_loaded();  // It takes the loader's lock, whose holder may be waiting for the guard below
  static auto* const instance = new runtime;  // Never destroyed, so that static objects can use it
  return *instance;
}

}  // namespace sluice
