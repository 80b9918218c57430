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
  [[nodiscard]] bool is_empty() const { return open_tasks_ == 0; }

 private:
  /// The tasks between two drains.
  struct epoch {
    index_t open = 0;
    waiter* drained = nullptr;
  };

  void enter(task& next, std::uint32_t in_epoch);
  void leave(task& done);
  void free(storage& memory);

  core& core_;
  std::deque<epoch> epochs_;
  std::uint32_t first_epoch_ = 0;
  index_t open_tasks_ = 0;
  std::vector<task*> closures_;
  clock::time_point oldest_closure_;
  std::array<std::vector<block>, 3> freed_;
  index_t freed_storages_ = 0;
};

}  // namespace sluice::detail
