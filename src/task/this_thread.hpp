#pragma once

#include <cstdint>
#include <sluice/config.hpp>
#include <utility>

#include "base/names.hpp"
#include "base/record_pool.hpp"

namespace sluice::detail {

struct allowance;
struct task;
class core;
class recorder;

/// The user's code that a thread is running on Sluice's behalf.
struct running_body {
  task* of = nullptr;  ///< None for code that no task waits for, such as a handler
  core* owner = nullptr;
  bool may_wait = true;
  index_t* lane_scratch_used = nullptr;  ///< Set while a call is being recorded: its scratch must outlast the task
  const running_body* outer = nullptr;
  mutable bool has_lent_lane = false;  ///< While it waits
};

/// Has no destructor, so that it can be used while the thread or the process is ending.
struct thread_state {
  std::uint32_t serial;  ///< 0 until the thread first uses Sluice
  name_index name;       ///< For the tasks that it submits
  const running_body* running;
  recorder* recording;  ///< Takes the tasks that the thread submits
  allowance* extra_tasks;
  index_t extra_bytes;
  bool skips_pacing;  ///< The pending frees may be waiting for this thread
  record_cache task_records;
  record_cache storage_records;
};

/// A call into the loader in a shared library, so hot paths pass the result on.
thread_state& this_thread();
/// Null unless what this thread is running holds a lane.
const running_body* running_stream_call();

/// What those caches are filled from.
record_pool& task_pool();
record_pool& storage_pool();

/// Notes that this thread runs a body, for as long as the scope lasts.
class body_scope {
 public:
  body_scope(core* owner, task* of, bool may_wait = true, index_t* lane_scratch_used = nullptr)
      : body_{.of = of,
              .owner = owner,
              .may_wait = may_wait,
              .lane_scratch_used = lane_scratch_used,
              .outer = this_thread().running} {
    this_thread().running = &body_;
  }
  body_scope(const body_scope&) = delete;
  body_scope& operator=(const body_scope&) = delete;
  ~body_scope() { this_thread().running = body_.outer; }

 private:
  running_body body_;
};

}  // namespace sluice::detail
