#pragma once

#include "diagnose/checks/borrow_watch.hpp"
#include "diagnose/checks/unwritten.hpp"
#include "diagnose/contents.hpp"

namespace sluice::detail {

/// What a runtime keeps with the option `check`.
struct checker {
  explicit checker(const memory_reader& reader) : memory(reader) {}

  void forget(const storage& freed) {
    unwritten.forget(freed);
    borrows.forget(freed);
  }

  const memory_reader& memory;
  complaints found;
  unwritten_memory unwritten{found};
  borrow_watch borrows{memory, found};
  // Host tasks still run beside each other and beside the device's task.
  std::atomic<index_t> tasks_begun = 0;
  std::atomic<index_t> tasks_ended = 0;
};

/// Lasts from when all before a task has ended until the task has.
class task_check {
 public:
  task_check(checker& checks, const task& of);
  task_check(const task_check&) = delete;
  task_check& operator=(const task_check&) = delete;
  ~task_check();

  /// Complains if the task has changed what it was only to read.
  void check_reads();

 private:
  checker& checks_;
  const task& task_;
  index_t ended_before_;
  std::vector<std::pair<const access*, fingerprint>> read_;
};

}  // namespace sluice::detail
