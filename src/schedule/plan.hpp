#pragma once

#include <memory>
#include <span>
#include <vector>

#include "schedule/pattern.hpp"

namespace sluice::detail::schedule {

struct command {
  enum class kind : std::uint8_t {
    run,     ///< Queue the tasks on `lane` as one launch
    replay,  ///< Queue the tasks on `lane` as one step, in the order of `shape`. A null task is left out.
    lend,    ///< Give `lane` to a thread that queues the tasks in order, and then reports back
    offer,   ///< A replay with calls in it. Say at once whether that was made. If not, it counts as a `lend`.
    record,  ///< Record an event, which notes when `lane` has reached `at`
    wait,    ///< Hold `lane` until `other` has reached its event at `at`
  };

  kind what = kind::run;
  lane_index lane = no_lane;
  lane_index other = no_lane;
  position at = 0;
  std::size_t first_task = 0;
  std::size_t task_count = 0;
  const pattern* shape = nullptr;
};

/// What to do next. Commands are carried out in order, and before any progress is reported.
struct plan {
  std::vector<command> commands;
  std::vector<void*> lane_tasks;
  std::vector<void*> host_tasks;  ///< Free to start, in any order
  std::vector<std::shared_ptr<const pattern>> patterns;

  [[nodiscard]] std::span<void* const> tasks_of(const command& step) const {
    return std::span(lane_tasks).subspan(step.first_task, step.task_count);
  }
  [[nodiscard]] bool empty() const { return commands.empty() && host_tasks.empty(); }
  void clear() {
    commands.clear();
    lane_tasks.clear();
    host_tasks.clear();
    patterns.clear();
  }
};

}  // namespace sluice::detail::schedule
