#pragma once

#include <sluice/detail/recording.hpp>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/core.hpp"
#include "task/loop_plan.hpp"

namespace sluice::detail {

/// Tasks that were never posted, and are given up when this ends.
class task_list {
 public:
  explicit task_list(memory_pools& pools) : pools_(&pools) {}
  task_list(task_list&&) = default;
  task_list& operator=(task_list&&) = delete;
  ~task_list() { clear(); }

  [[nodiscard]] std::span<task* const> all() const { return tasks_; }
  void add(task& next) { tasks_.push_back(&next); }
  std::vector<task*> release() { return std::exchange(tasks_, {}); }
  void clear() noexcept;

 private:
  memory_pools* pools_;
  std::vector<task*> tasks_;
};

/// The arguments of a loop task: its plan, and the tasks that this names.
struct recorded_loop : loop_plan {
  task_list members;

  static const recorded_loop& of(const task& loop) { return static_cast<const recorded_loop&>(loop_plan::of(loop)); }
};

/// One call of a loop's body: the tasks that this thread submitted during it, and what they name.
class recorder {
 public:
  /// With `first`, this is the second recording, whose tasks never run.
  recorder(core& owner, const site& loop, const recorder* first = nullptr)
      : owner_(owner), at_(loop), first_(first), steps(owner.pools), before(owner.pools), after(owner.pools) {}
  recorder(const recorder&) = delete;
  recorder& operator=(const recorder&) = delete;
  ~recorder();

  void record(void (*body)(void*), void* context);

  // For the calls that the body makes.

  /// Throws, naming the call and the loop.
  [[noreturn]] void refuse(const site& call, std::string_view problem) const;
  void check_owner(const site& call, const core& owner) const;
  /// Takes over a chain of tasks.
  void take(task* first);
  void note_bytes(const void* value, std::size_t bytes);
  /// The address that the first recording had for the next temporary, if it will do.
  [[nodiscard]] void* stand_in_for(index_t bytes) const;
  void note_temporary(const storage_ref& made);
  void note_borrow(const region& data, access_mode mode);

  // For the loop.

  /// Throws unless this recording has the same tasks, data and values as the first.
  void check_same() const;
  /// Gives up the tasks. Throws if a handle from outside the body names memory made in it.
  void check_nothing_escapes();
  /// The tasks are about to run. What must outlast the recording of an enclosing loop goes to that.
  void commit();

  [[nodiscard]] std::span<const use> borrows() const { return borrows_; }

 private:
  [[nodiscard]] std::ptrdiff_t temporary_number(const storage* memory) const;
  [[nodiscard]] bool names_same_data(const task& mine, const task& theirs) const;
  void check_same_tasks(std::span<task* const> mine, std::span<task* const> theirs) const;
  void drop_tasks() noexcept;

  core& owner_;
  site at_;
  const recorder* first_;
  std::vector<storage_ref> named_;
  std::vector<storage_ref> temporaries_;
  std::unordered_map<const storage*, std::ptrdiff_t> temporary_numbers_;
  std::vector<use> borrows_;
  std::vector<std::string> values_{1};  // For each task of a step, and for the next
  bool has_lost_a_task_ = false;

 public:
  loop_part part = loop_part::step;
  task_list steps;
  task_list before;
  task_list after;
};

/// While it lasts, this thread is not recording.
class unrecorded {
 public:
  unrecorded();
  unrecorded(const unrecorded&) = delete;
  unrecorded& operator=(const unrecorded&) = delete;
  ~unrecorded();

 private:
  recorder* paused_;
};

}  // namespace sluice::detail
