#pragma once

#include <functional>
#include <sluice/runtime.hpp>

#include "engine/submission_queue.hpp"
#include "engine/waiting/waiter.hpp"
#include "process/modules.hpp"
#include "schedule/task_graph.hpp"

namespace sluice::detail {

/// Something asked of the dispatcher that is no task.
struct request {
  enum class kind : std::uint8_t {
    count,  ///< Answered at once, with `stats`
    drain,  ///< Answered when all earlier tasks have ended
    park,   ///< The process is ending: make no more calls of the device
    close,  ///< The last `runtime` handle is gone
    /// A body that waits queues nothing, so others may use its `lane` meanwhile: its wait may need one
    suspend_lane,
    resume_lane,
    /// Counts in `stats` the pending tasks that need the `code`. With none, forgets all that may name it.
    forget_code,
    look,  ///< Calls `look`, and deletes the request
  };

  explicit request(kind asked) : what(asked) {}

  /// Posts it, and waits for the answer.
  void ask(submission_queue& queue) {  // NOLINT(misc-no-recursion): what a nested wait asks is not nested
    queue.post({queue_entry::kind::request, this});
    answer.wait();
  }

  kind what;
  schedule::lane_index lane = schedule::no_lane;
  bool has_lent_lane = false;  ///< It is not, while the body captures it
  std::uint32_t source = 0;    ///< The thread that waits for a drain, if that is part of its program
  address_range code;
  std::atomic<std::uint64_t>* drained_epoch = nullptr;  ///< If set, a drain stores its epoch there as it begins
  std::function<void(const schedule::task_graph&)> look;
  runtime_stats stats;
  waiter answer;
};

}  // namespace sluice::detail
