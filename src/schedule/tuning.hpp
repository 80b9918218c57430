// The scheduler's thresholds. Times are for an H100, where a launch costs the host 3.5 us.
#pragma once

#include <cstddef>

#include "schedule/types.hpp"

namespace sluice::detail::schedule::tuning {

/// Work queued on a lane beyond this stays pending, so that a newcomer never waits much longer.
inline constexpr duration lane_budget = std::chrono::milliseconds(1);

/// From here on a step is worth an event on each side and a lane of its own: they cost a few us.
inline constexpr duration long_step = std::chrono::microseconds(100);

/// Steps in one plan. Between plans the dispatcher takes in new tasks and wakes waiters.
inline constexpr int steps_per_plan = 48;

/// Bounds on one shared launch.
inline constexpr std::size_t tasks_per_launch = 1024;
inline constexpr std::int64_t work_per_launch = std::int64_t{1} << 23;

/// Shared launches being gathered at once. They are searched in a line.
inline constexpr std::size_t open_groups = 16;

}  // namespace sluice::detail::schedule::tuning
