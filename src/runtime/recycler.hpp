#pragma once

#include <deque>

#include "runtime/core.hpp"

namespace sluice::detail {

/// The dispatcher's books: what each task holds, and giving it back when the task has ended.
///
/// A task is open until its closure has been destroyed. That is users' code, so a worker does it,
/// and only after the task has ended: the closure may own a borrow that waits for the task.
class recycler {
 public:
  explicit recycler(core& shared) : core_(shared), epochs_(1) {}

  void open(task& next);
  /// The task has ended.
  void close(task& done, clock::time_point now);
  void drop(storage& memory);
  /// Wakes `drained` when every task that is open now is not.
  void await_all(waiter& drained);
  void end_chore(task& chore);

  /// Returns freed memory to the pools, and appends chores for the workers and waiters to wake.
  void flush(clock::time_point now, bool is_idle, std::vector<task*>& chores, wake_list& wakeups);

  [[nodiscard]] index_t open_tasks() const { return open_tasks_; }
  [[nodiscard]] bool is_empty() const { return open_tasks_ == 0 && chores_ == 0; }

 private:
  /// The tasks between two drains.
  struct epoch {
    index_t open = 0;
    waiter* drained = nullptr;
    std::optional<std::uint64_t> last_delivery;  // The one that has this epoch's failures
  };

  void hand_out_closures(clock::time_point now, bool is_idle, std::vector<task*>& chores);
  void end_drains(wake_list& wakeups);
  void leave(task& done);
  void free(storage& memory);

  core& core_;
  std::deque<epoch> epochs_;
  std::uint64_t first_epoch_ = 1;
  index_t open_tasks_ = 0;
  std::vector<task*> kernel_closures_;
  std::vector<task*> call_closures_;
  index_t live_call_closures_ = 0;
  index_t chores_ = 0;
  std::uint64_t deliveries_begun_ = 0;
  std::uint64_t deliveries_ended_ = 0;
  clock::time_point oldest_closure_;
  std::array<std::vector<block>, 3> freed_;
  index_t freed_storages_ = 0;
};

}  // namespace sluice::detail
