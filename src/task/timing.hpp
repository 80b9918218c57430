// Scopes that tell the hooks how long something took. Without hooks they do nothing.
#pragma once

#include "task/hooks.hpp"

namespace sluice::detail {

/// Around the queueing of one step on a lane.
class timed_step {
 public:
  timed_step(hooks* diagnostics, schedule::lane_index lane, std::span<task* const> tasks)
      : hooks_(diagnostics),
        lane_(lane),
        tasks_(tasks),
        what_(tasks.size() > 1 ? activity::shared_launch : activity::launch) {
    if (hooks_ != nullptr) start_ = hooks_->begin_step(lane_);
  }
  timed_step(const timed_step&) = delete;
  timed_step& operator=(const timed_step&) = delete;
  ~timed_step() {
    if (hooks_ != nullptr) hooks_->end_step(std::move(start_), lane_, tasks_, what_);
  }

  void count_as(activity what) { what_ = what; }
  /// Nothing was queued.
  void forget() { hooks_ = nullptr; }

 private:
  hooks* hooks_;
  schedule::lane_index lane_;
  std::span<task* const> tasks_;
  activity what_;
  hooks::step_start start_;
};

/// Around something that this thread does itself.
class timed_activity {
 public:
  timed_activity(hooks* diagnostics, const host_activity& doing) : hooks_(diagnostics), doing_(doing) {
    if (hooks_ != nullptr) doing_.begin = clock::now();
  }
  timed_activity(const timed_activity&) = delete;
  timed_activity& operator=(const timed_activity&) = delete;
  ~timed_activity() {
    if (hooks_ != nullptr) hooks_->on_activity(doing_);
  }

 private:
  hooks* hooks_;
  host_activity doing_;
};

}  // namespace sluice::detail
