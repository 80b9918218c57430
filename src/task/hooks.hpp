// How diagnostics plug in. With none switched on there is no `hooks` object, and each place that would
// call one only tests a null pointer.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "task/backend.hpp"

namespace sluice::detail {

enum class activity : std::uint8_t { launch, shared_launch, replay, transfer, host_task, host_copy, wait, message };

/// What a thread has been doing since `begin`.
struct host_activity {
  activity what = activity::wait;
  site at;
  const task* of = nullptr;
  clock::time_point begin{};
  // For a copy.
  index_t bytes = 0;
  memory_kind to = memory_kind::pageable;
  memory_kind from = memory_kind::pageable;
};

/// Something that may have cost time, which only the code that met it can know.
struct remark {
  enum class kind : std::uint8_t {
    host_driven_loop,
    way_of_a_loop,
    unrecorded_call,
    call_with_new_arguments,
    late_plan,
    neighbouring_transform,
    move,           ///< Of pieces that spill, for a task at that line
    repeated_move,  ///< What it loads has been loaded before
  };

  kind what;
  clock::duration cost{};
  std::string_view reason{};
  index_t stored_bytes = 0;
  index_t loaded_bytes = 0;
};

class hooks {
 public:
  struct step_start {
    std::shared_ptr<lane_stamp> stamp;
    clock::time_point time;
  };

  /// Lasts from when all before a task has ended until the task has.
  class inspection {
   public:
    virtual ~inspection() = default;
    /// The task has ended, and did not fail.
    virtual void conclude() = 0;
  };

  virtual ~hooks() = default;

  /// Comes first. `complain` passes a text on to the runtime's handler, from any thread.
  virtual void start(std::function<void(std::string)> complain) = 0;
  /// At the end of the runtime or of the process. Returns what went wrong.
  virtual std::vector<std::string> finish() = 0;

  // From the dispatcher.

  /// For each task in the order submitted, before the scheduler sees it. Says whether it is to be inspected.
  virtual bool on_arrival(const task& next) = 0;
  /// The same task now has its `id`.
  virtual void on_accepted(const task& next) = 0;
  /// Before each plan. Says whether it has let time pass, for more tasks to come.
  virtual bool pause() = 0;
  virtual void reorder(std::span<void*> host_tasks) = 0;
  virtual void on_end(const task& done, bool is_device_lost) = 0;
  virtual void on_free(const storage& memory) = 0;
  /// Other source lines may come to have the addresses of those so far.
  virtual void on_unload() = 0;

  // From whichever thread does the work.

  /// Around the queueing of one step on a lane. Null tasks are left out.
  virtual step_start begin_step(schedule::lane_index lane) noexcept = 0;
  virtual void end_step(step_start start, schedule::lane_index lane, std::span<task* const> tasks,
                        activity what) noexcept = 0;
  virtual void on_activity(const host_activity& done) = 0;
  virtual void on_remark(const site& at, const remark& made) = 0;
  virtual std::unique_ptr<inspection> inspect(const task& next) = 0;

  // From a thread that submits.

  virtual void on_allocation(const storage& made, const site& at) = 0;
  /// New memory got its contents without a task.
  virtual void on_initialised(const storage& memory) = 0;
  /// A task on these borrowed bytes is about to be submitted.
  virtual void on_borrow_use(const region& data, const site& at) = 0;
  /// Around a wait for borrowed bytes. `is_readable` is false if their memory may be gone.
  virtual void begin_return(const region& data) = 0;
  virtual void end_return(const region& data, const site& at, bool is_readable) = 0;
  /// Around a write of borrowed bytes by the thread itself.
  virtual void begin_write(const region& data, const site& at) = 0;
  virtual void end_write(const region& data) = 0;
};

}  // namespace sluice::detail
