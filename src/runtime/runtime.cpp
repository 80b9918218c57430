#include <pthread.h>

#include <sluice/runtime.hpp>

#include "diagnose/switches.hpp"
#include "diagnose/timing.hpp"
#include "runtime/chain.hpp"
#include "runtime/device_choice.hpp"
#include "runtime/dispatcher.hpp"
#include "runtime/site.hpp"
#include "runtime/this_thread.hpp"

namespace sluice {

namespace detail {

namespace {

constexpr site making{"runtime", {}};

std::unique_ptr<backend> make_backend(const runtime_options& options) {
  if (options.lanes < 1 || options.lanes > schedule::most_lanes) {
    reject(making, "lanes is {}, and not from 1 to {}", {options.lanes, schedule::most_lanes});
  }
  if (options.memory_limit < 0) reject(making, "memory_limit is {}, which is negative", {options.memory_limit});
  if (options.pending_limit < 1) reject(making, "pending_limit is {}, and not 1 or more", {options.pending_limit});
  if (options.fft_plans < 1) reject(making, "fft_plans is {}, and not 1 or more", {options.fft_plans});
  const device chosen = options.device == device::automatic ? automatic_device() : options.device;
  if (!chosen.is_cuda()) return make_cpu_backend(options.lanes);
  return blaming(making, [&] { return make_cuda_backend(chosen.ordinal(), options.lanes); });
}

runtime start_as_told(const runtime_options& options) {
  const clock::time_point asked = clock::now();
  return start_runtime(make_backend(options), options, asked);
}

/// The runtime's observer, once it knows of all that was submitted.
observer& watcher_of(core& owner, const site& at, bool is_kept, const char* otherwise) {
  owner.check_process(at);
  if (!is_kept) reject(at, otherwise);
  request caught_up(request::kind::count);
  owner.ask(caught_up);
  return *owner.watcher;
}

void dispatch(std::unique_ptr<core> shared, std::unique_ptr<dispatcher> loop) {
  pthread_setname_np(pthread_self(), "sluice-dispatch");
  waiter* closer = loop->run();
  loop.reset();
  shared->conclude();
  shared.reset();
  end_teardown();
  wake_list last;
  if (closer != nullptr) last.add(*closer);
  last.wake_all();
}

}  // namespace

runtime start_runtime(std::unique_ptr<backend> device, const runtime_options& options, clock::time_point asked) {
  auto shared = std::make_unique<core>(std::move(device), with_switches(options));
  auto loop = std::make_unique<dispatcher>(*shared);
  if (shared->watcher) shared->watcher->note_start(asked);
  core& started = *shared;
  std::thread(dispatch, std::move(shared), std::move(loop)).detach();
  enlist(started);
  return peer::adopt(&started);
}

}  // namespace detail

using detail::memory_kind;
using detail::request;

runtime::runtime(const runtime_options& options) : runtime(detail::start_as_told(options)) {}

runtime::runtime(const runtime& other) noexcept : core_(other.core_) { ++core_->handles; }

runtime& runtime::operator=(const runtime& other) noexcept {
  runtime copy(other);
  std::swap(core_, copy.core_);
  return *this;
}

runtime::~runtime() {
  if (--core_->handles != 0 || core_->is_from_before_fork()) return;
  request closed(request::kind::close);
  core_->ask(closed);
}

void runtime::wait(detail::origin where) const {
  const detail::site at{"runtime::wait", where};
  core_->check_process(at);
  for (const auto* body = detail::this_thread().running; body != nullptr; body = body->outer) {
    if (body->owner == core_) detail::reject(at, "the wait could never end: it is inside a task of this runtime");
  }
  detail::check_may_wait(at);
  request drained(request::kind::drain);
  core_->letters.post({detail::letter::kind::request, &drained});
  detail::timed_wait(*core_, at, drained.answer);
  detail::check_answer(at, drained.answer);
}

std::string runtime::report() const {
  return detail::watcher_of(*core_, {"runtime::report", {}}, core_->options.report,
                            "the runtime keeps no report. Set SLUICE_REPORT=1, or its option `report`")
      .report();
}

void runtime::write_trace() const {
  const detail::site at{"runtime::write_trace", {}};
  detail::observer& watcher =
      detail::watcher_of(*core_, at, !core_->options.trace.empty(),
                         "the runtime keeps no trace. Set SLUICE_TRACE=file.json, or its option `trace`");
  detail::blaming(at, [&] { watcher.write_traces(); });
}

runtime_stats runtime::stats() const {
  core_->check_process({"runtime::stats", {}});
  request counted(request::kind::count);
  core_->ask(counted);
  counted.stats.live_bytes = core_->pool(memory_kind::device).live();
  counted.stats.reserved_bytes = core_->pool(memory_kind::device).reserved();
  counted.stats.pinned_bytes = core_->pool(memory_kind::pinned).reserved();
  counted.stats.fft_plans = core_->fft_plans;
  return counted.stats;
}

void runtime::trim() const {
  core_->check_process({"runtime::trim", {}});
  request caught_up(request::kind::count);  // With the drops so far
  core_->ask(caught_up);
  for (const memory_kind kind : {memory_kind::device, memory_kind::pinned, memory_kind::pageable}) {
    core_->pool(kind).trim();
  }
}

device runtime::device() const { return core_->traits.device; }

void runtime::set_handler(detail::error_handler handler) const { core_->set_handler(handler); }

runtime& default_runtime() {
  static auto* const instance = new runtime;  // Never destroyed, so that static objects can use it
  return *instance;
}

}  // namespace sluice
