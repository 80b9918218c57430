// Scopes that tell a runtime's observer how long something took. Without one they do nothing.
#pragma once

#include "diagnose/observer.hpp"
#include "runtime/core.hpp"

namespace sluice::detail {

/// Around the queueing of one step on a lane.
class timed_step {
 public:
  timed_step(core& owner, schedule::lane_index lane, std::span<task* const> tasks)
      : owner_(owner), lane_(lane), tasks_(tasks), what(tasks.size() > 1 ? activity::shared_launch : activity::launch) {
    if (owner_.watcher) begin();
  }
  timed_step(const timed_step&) = delete;
  timed_step& operator=(const timed_step&) = delete;
  ~timed_step() {
    if (owner_.watcher) end();
  }

 private:
  void begin() noexcept;
  void end() noexcept;
  [[nodiscard]] std::shared_ptr<lane_stamp> stamp() const noexcept;

  core& owner_;
  schedule::lane_index lane_;
  std::span<task* const> tasks_;
  std::shared_ptr<lane_stamp> first_;
  clock::time_point began_;

 public:
  activity what;
};

/// Around something that this thread does itself.
class timed_activity {
 public:
  timed_activity(core& owner, const host_activity& doing) : watcher_(owner.watcher.get()), doing_(doing) {
    if (watcher_ != nullptr) doing_.begin = clock::now();
  }
  timed_activity(core& owner, const task& call)
      : timed_activity(owner, {.what = activity::host_task, .at = call.at, .of = &call}) {}
  timed_activity(const timed_activity&) = delete;
  timed_activity& operator=(const timed_activity&) = delete;
  ~timed_activity() {
    if (watcher_ != nullptr) watcher_->note_activity(doing_);
  }

 private:
  observer* watcher_;
  host_activity doing_;
};

inline void timed_wait(core& owner, const site& at, waiter& sleeper) {
  const timed_activity waiting(owner, {.what = activity::wait, .at = at});
  sleeper.wait();
}

/// The back end's `copy_now`.
void timed_copy(core& owner, const site& at, const copy_arguments& copy, memory_kind to, memory_kind from);

/// For a back end, on the thread that runs the loop.
void note_host_driven(const task& loop, std::string_view reason);

}  // namespace sluice::detail
