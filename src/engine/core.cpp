#include "engine/core.hpp"

#include "base/threads.hpp"
#include "engine/dispatcher.hpp"
#include "engine/lifetime/exit.hpp"
#include "engine/lifetime/fork.hpp"
#include "engine/lifetime/registry.hpp"

namespace sluice::detail {

namespace {

/// The parts that belong to the dispatcher's thread.
struct dispatch_parts {
  explicit dispatch_parts(core& shared)
      : scheduler(shared.options.lanes, shared.options.shuffle, shared.options.replay),
        recycling(shared.pools, shared.failures, shared.errors, shared.storages, shared.diagnostics.get()),
        workers(shared.runner),
        executor(*shared.device, scheduler, shared.failures, shared.queue, shared.diagnostics.get(), shared.options),
        loop(shared.queue, shared.pending, shared.failures, scheduler, executor, recycling, workers,
             shared.paging.get(), shared.diagnostics.get()) {}

  schedule::scheduler scheduler;
  recycler recycling;
  worker_pool workers;
  plan_executor executor;
  dispatcher loop;
};

void dispatch(std::unique_ptr<core> shared, std::unique_ptr<dispatch_parts> parts) {
  waiter* closer = parts->loop.run([&] { return try_begin_teardown(*shared); });
  parts.reset();
  shared->conclude();
  shared.reset();
  end_teardown();
  wake_list last;
  if (closer != nullptr) last.add(*closer);
  last.wake_all();
}

}  // namespace

core::core(const library_copy& made_by, std::unique_ptr<backend> made, std::unique_ptr<pager> spilling,
           runtime_options given, std::unique_ptr<hooks> watching)
    : shared_core{.maker = &made_by},
      device(std::move(made)),
      paging(std::move(spilling)),
      traits(device->traits()),
      options(std::move(given)),
      diagnostics(std::move(watching)),
      pending(options.pending_limit),
      failures([this] { return bounds.explanation(); }),
      runner(this, *device, copier_of(*device, paging.get()), failures, queue, diagnostics.get(), options.check),
      pools(*device, options, paging ? &paging->memory() : nullptr),
      errors(this),
      bounds(*device, pools) {
  if (diagnostics) diagnostics->start([this](std::string text) { failures.notify(std::move(text)); });
}

storage_ref core::make_storage(const site& at, memory_kind kind, index_t bytes) {
  storage* made = new_storage(at, *this, kind, bytes);
  storages.fetch_add(1, std::memory_order_relaxed);
  return storage_ref(made);
}

void core::await(waiter& sleeper) const {
  if (this_thread().running == nullptr) rounds->dispatch_for(sleeper);
  sleeper.awaits_gpu = traits.is_polled;
  sleeper.wait();
}

void core::conclude() {
  failures.report_all();
  errors.deliver(failures.take_reports());
  if (diagnostics) errors.deliver(diagnostics->finish());
}

core& start_dispatching(std::unique_ptr<core> made) {
  auto parts = std::make_unique<dispatch_parts>(*made);
  core& started = *made;
  started.rounds = &parts->loop;
  start_thread("sluice-dispatch", [shared = made.get(), own = parts.get()] {
    dispatch(std::unique_ptr<core>(shared), std::unique_ptr<dispatch_parts>(own));
  }).detach();
  // NOLINTBEGIN(bugprone-unused-return-value): the thread has taken them over
  parts.release();
  made.release();
  // NOLINTEND(bugprone-unused-return-value)
  prepare_for_forks();
  drain_at_exit(started);
  enlist(started);
  return started;
}

}  // namespace sluice::detail
