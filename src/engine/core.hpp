#pragma once

#include <memory>

#include "engine/errors/bounds_record.hpp"
#include "engine/errors/error_reporter.hpp"
#include "engine/extensions.hpp"
#include "engine/task_runner.hpp"
#include "engine/throttle.hpp"
#include "memory/spill/pager.hpp"
#include "process/lifetime.hpp"

namespace sluice::detail {

class dispatcher;

/// What a `runtime` handle and all data point to: the parts that other threads share with the dispatcher.
///
/// It only owns them, and gives each what it uses. Code goes through it only to get from a handle, a storage or a
/// running task to a part. The dispatcher's thread deletes it when no handle, storage or task is left.
class core : public shared_core {
 public:
  /// `spilling` and `watching` may be null.
  core(const library_copy& made_by, std::unique_ptr<backend> made, std::unique_ptr<pager> spilling,
       runtime_options given, std::unique_ptr<hooks> watching);

  /// In a child process the threads and the device are not there.
  [[nodiscard]] bool is_from_before_fork() const { return forks != fork_count(); }

  /// A record with one reference, and no memory yet.
  storage_ref make_storage(const site& at, memory_kind kind, index_t bytes);

  /// For a thread that has posted what will wake `sleeper`, and keeps the runtime alive.
  void await(waiter& sleeper) const;

  /// When the runtime or the process ends: gives the report, the traces and the failures that nobody saw.
  void conclude();

  const std::unique_ptr<backend> device;
  const std::unique_ptr<pager> paging;
  const backend_traits traits;
  const runtime_options options;
  const std::unique_ptr<hooks> diagnostics;
  throttle pending;
  failure_tracker failures;
  submission_queue queue;
  alignas(cache_line) std::atomic<index_t> storages = 0;
  bool is_held_for_exit = false;
  /// The exit waits for the tasks up to this epoch, and for all that they submit to any runtime.
  std::atomic<std::uint64_t> last_epoch_owed = UINT64_MAX;
  alignas(cache_line) const unsigned forks = fork_count();
  dispatcher* rounds = nullptr;
  task_runner runner;
  memory_pools pools;
  error_reporter errors;
  bounds_record bounds;
  extension_set extensions;
};

/// What reaches all of a runtime's memory.
inline copier& copier_of(backend& device, pager* paging) {
  return paging != nullptr ? static_cast<copier&>(paging->memory()) : device;
}

/// Starts the dispatcher's thread, which takes the runtime over.
core& start_dispatching(std::unique_ptr<core> made);

}  // namespace sluice::detail
