// The words that scheduling is done in. Nothing in this folder knows CUDA, threads or the clock.
#pragma once

#include <chrono>
#include <cstdint>
#include <unordered_set>

#include "base/byte_range.hpp"

namespace sluice::detail::schedule {

using duration = std::chrono::nanoseconds;

/// Names a task while it is unfinished. Afterwards it names nothing, although its slot is reused.
struct task_id {
  std::uint32_t slot = 0;
  std::uint32_t generation = 0;

  friend bool operator==(task_id, task_id) = default;
};

struct task_id_hash {
  std::size_t operator()(task_id id) const { return std::size_t{id.generation} << 32U | id.slot; }
};
using task_id_set = std::unordered_set<task_id, task_id_hash>;

using lane_index = int;
inline constexpr lane_index no_lane = -1;
inline constexpr int most_lanes = 32;

/// A count of steps on one lane. The first step is at position 1.
using position = std::uint64_t;

using window_index = std::uint32_t;
inline constexpr window_index no_window = ~window_index{0};

enum class hazard : std::uint8_t {
  read,
  write,
  observe,  ///< Comes after earlier readers and writers, and holds up nothing later
};

enum class executor : std::uint8_t {
  device,  ///< Queued on a lane as soon as its predecessors are queued
  stream,  ///< The same, but by another thread, which holds the lane until it is done queueing
  call,    ///< The same by a worker, which can queue other tasks in the same loan
  host,    ///< Starts when its predecessors have finished, on no lane
  none,    ///< A join of the task graph
};

constexpr bool borrows_lane(executor where) { return where == executor::stream || where == executor::call; }

/// All that the scheduler knows of a task, apart from its accesses.
struct task_traits {
  std::uintptr_t code = 0;   ///< The same for tasks that run the same code
  std::int64_t work = 0;     ///< In any unit, as long as it is the same for the same code
  std::uint32_t source = 0;  ///< The same for tasks from one thread
  executor where = executor::device;
  bool shareable = false;    ///< May share a launch with independent tasks of the same code
  bool mergeable = false;    ///< The same within a replay
  bool is_awaited = false;   ///< Its thread waits for it
  std::uint32_t weight = 0;  ///< Microseconds, guessed from its size alone; 0 if it cannot be replayed
  std::uint32_t form = 0;    ///< The same for tasks of one code that can take each other's place in a graph
};

}  // namespace sluice::detail::schedule
