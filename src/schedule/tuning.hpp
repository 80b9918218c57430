// The scheduler's thresholds. Times are for an H100, where a launch costs the host 3.5 us.
#pragma once

#include <cstddef>

#include "schedule/types.hpp"

namespace sluice::detail::schedule::tuning {

/// Work queued on a lane beyond this stays pending, so that a newcomer never waits much longer.
inline constexpr duration lane_budget = std::chrono::milliseconds(1);

/// From here on a step is worth an event on each side and a lane of its own: they cost a few us.
inline constexpr duration long_step = std::chrono::microseconds(100);

/// What any task counts for when threads share out the time.
inline constexpr duration least_turn = std::chrono::microseconds(1);

/// Steps in one plan. Between plans the dispatcher takes in new tasks and wakes waiters.
inline constexpr int steps_per_plan = 48;

/// Bounds on one shared launch.
inline constexpr std::size_t tasks_per_launch = 1024;
inline constexpr std::int64_t work_per_launch = std::int64_t{1} << 23;

/// Shared launches being gathered at once. They are searched in a line.
inline constexpr std::size_t open_groups = 16;

/// Bounds on a stretch. Its length has many divisors, so that it holds whole turns of most loops.
inline constexpr std::size_t longest_stretch = 120;
inline constexpr std::uint32_t heaviest_stretch = 1024;
/// Larger tasks are better as branches, where one fills the gaps of another.
inline constexpr std::int64_t work_in_a_node = std::int64_t{1} << 20;
/// A graph of fewer launches is no faster than they are, and a longer one holds its results back.
inline constexpr std::size_t fewest_nodes = 6;
inline constexpr duration longest_replay = 2 * lane_budget;
inline constexpr int rests_after_long_replay = 64;

/// Building a graph costs what about three replays save, and as much again as 40 nodes more.
inline constexpr std::uint64_t sightings_to_build = 5;
inline constexpr std::size_t build_overhead_nodes = 40;
inline constexpr std::size_t launches_for_a_replay = 4;
inline constexpr int steps_for_a_replay = 16;
inline constexpr int misses_between_tries = 6;

/// Patterns that are kept, and for how many stretches one counts as in use.
inline constexpr std::size_t most_patterns = 128;
inline constexpr std::size_t pattern_memory = 512;
/// Where nothing repeats, the search looks at about a tenth of a source's tasks.
inline constexpr std::uint32_t misses_before_a_pause = 64;
inline constexpr std::uint32_t tasks_in_a_pause = 65'536;
/// Sources that share an entry cut each other's stretches short.
inline constexpr std::size_t watched_sources = 1024;

}  // namespace sluice::detail::schedule::tuning
