#pragma once

#include <optional>

#include "engine/plan_executor.hpp"
#include "engine/task_batch.hpp"

namespace sluice::detail {

/// The batches that workers have. For the dispatcher.
///
/// A function may block, even on something that needs its batch's other members. So a batch that takes long is closed,
/// and the members that were not begun are planned again. If it still does not return, those before the one that blocks
/// are entered on the lane, and can end.
class open_batches {
 public:
  open_batches(schedule::scheduler& scheduler, plan_executor& executor) : scheduler_(scheduler), executor_(executor) {}

  /// For the tasks of a loan, of which some may be null. Gives the task that carries them to a worker.
  task& open(schedule::lane_index lane, std::span<void* const> tasks, bool is_for_replay, clock::time_point now);
  void take_back(task& carrier);

  /// Says whether it has done anything.
  bool attend_to_overdue(clock::time_point now);
  /// For when a body is about to wait, which has `blocked` if it has a lane.
  void close_all(clock::time_point now, schedule::lane_index blocked = schedule::no_lane);

  /// Whether a worker is likely to bring one back soon.
  [[nodiscard]] bool expects_return() const { return std::ranges::count(all_, std::size_t{0}, &entry::begun) != 0; }
  /// When `attend_to_overdue` must be called at the latest.
  [[nodiscard]] std::optional<clock::time_point> deadline() const;

 private:
  struct entry {
    task* carrier;
    schedule::lane_index lane;
    std::optional<clock::time_point> due;
    std::size_t begun = 0;  // Known once it is closed
    std::size_t entered = 0;
  };

  void close(entry& open);
  void enter_up_to(entry& closed, std::size_t count);

  schedule::scheduler& scheduler_;
  plan_executor& executor_;
  std::vector<entry> all_;
};

}  // namespace sluice::detail
