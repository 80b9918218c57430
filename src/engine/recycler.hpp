#pragma once

#include <deque>
#include <unordered_set>

#include "engine/errors/error_reporter.hpp"
#include "engine/errors/failure_tracker.hpp"
#include "engine/waiting/waiter.hpp"
#include "memory/memory_pools.hpp"
#include "task/hooks.hpp"

namespace sluice::detail {

/// The dispatcher's accounts: what each task holds, and giving it back when the task has ended.
///
/// A task is open until its closure has been destroyed. That is users' code, so a worker does it,
/// and only after the task has ended: the closure may own a borrow that waits for the task.
class recycler {
 public:
  /// `storages` counts those that have not been freed.
  recycler(memory_pools& pools, failure_tracker& failures, error_reporter& errors, std::atomic<index_t>& storages,
           hooks* diagnostics)
      : pools_(pools), failures_(failures), errors_(errors), storages_(storages), hooks_(diagnostics), epochs_(1) {}

  void open(task& next);
  /// The task has ended.
  void close(task& done, clock::time_point now);
  void drop(storage& memory);
  /// Wakes `drained` when every task that is open now is not.
  void await_all(waiter& drained);
  void end_cleanup(task& cleanup);

  /// Returns freed memory to the pools, and appends cleanups for the workers and waiters to wake.
  void flush(clock::time_point now, bool is_idle, std::vector<task*>& cleanups, wake_list& wakeups);

  /// The one that a drain would now end.
  [[nodiscard]] std::uint64_t epoch() const { return first_epoch_ + epochs_.size() - 1; }
  /// The tasks that have ended and are still open.
  [[nodiscard]] std::vector<task*> ended_with_closures() const;
  [[nodiscard]] index_t open_tasks() const { return open_tasks_; }
  [[nodiscard]] bool is_empty() const { return open_tasks_ == 0 && cleanups_.empty() && storages_ == 0; }

 private:
  /// The tasks between two drains.
  struct epoch_state {
    index_t open = 0;
    waiter* drained = nullptr;
    std::optional<std::uint64_t> last_delivery;  // The one that has this epoch's failures
  };

  void hand_out_closures(clock::time_point now, bool is_idle, std::vector<task*>& cleanups);
  void end_drains(wake_list& wakeups);
  void leave(task& done);
  void free(storage& memory);

  memory_pools& pools_;
  failure_tracker& failures_;
  error_reporter& errors_;
  std::atomic<index_t>& storages_;
  hooks* hooks_;
  std::deque<epoch_state> epochs_;
  std::uint64_t first_epoch_ = 1;
  index_t open_tasks_ = 0;
  std::vector<task*> kernel_closures_;
  std::vector<task*> call_closures_;
  index_t live_call_closures_ = 0;
  std::unordered_set<const task*> cleanups_;
  std::uint64_t deliveries_begun_ = 0;
  std::uint64_t deliveries_ended_ = 0;
  clock::time_point oldest_closure_;
  std::array<std::vector<memory_block>, memory_pools::kinds.size()> freed_;
  index_t freed_storages_ = 0;
};

}  // namespace sluice::detail
