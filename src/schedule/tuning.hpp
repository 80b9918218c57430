// The scheduler's thresholds. Times are for an H100, where a launch costs the host 3.5 us.
#pragma once

#include <cstddef>

#include "schedule/types.hpp"

namespace sluice::detail::schedule::tuning {

/// Work queued on a lane beyond this stays pending, so that a newcomer never waits much longer.
inline constexpr duration lane_budget = std::chrono::milliseconds(1);

/// From here on a step is worth an event on each side and a lane of its own: they cost a few us.
inline constexpr duration long_step = std::chrono::microseconds(100);

/// So many short steps last for as long as it takes to hear that the first has ended.
inline constexpr position untimed_steps_on_a_lane = 6;

/// What any task counts for when threads share out the time.
inline constexpr duration least_turn = std::chrono::microseconds(1);

/// Tasks that a new scheduler has room for.
inline constexpr std::uint32_t first_slots = 512;

/// Boxes of one allocation that are remembered after their tasks have ended, at about 700 bytes each.
inline constexpr std::size_t idle_boxes = 16'384;

/// Lone launches in one plan. Other steps cannot be chained, and count twice. Between plans the dispatcher takes in new
/// tasks and wakes waiters.
inline constexpr int steps_per_plan = 96;

/// Stream calls that follow each other go to one worker, with the launches between them, which spares each two hops
/// between cores and an event. Nothing of a batch is seen to end before all of it is queued.
inline constexpr std::size_t longest_batch = 64;
/// A task with more edges than this is no link of a chain, and is not looked at.
inline constexpr std::size_t edges_of_a_link = 16;
/// What a library's call takes the host, and a replay saves.
inline constexpr duration host_time_of_a_call = std::chrono::microseconds(10);
/// A window is declined about three times for each thread, lane and set of arguments, before its graph exists. For some
/// it never does, and they run better spread over the lanes.
inline constexpr int most_declined_offers = 256;
inline constexpr int declines_for_a_taken_offer = 3;
inline constexpr int rests_after_declined_offers = 2048;

/// Bounds on one shared launch.
inline constexpr std::size_t tasks_per_launch = 1024;
inline constexpr std::int64_t work_per_launch = std::int64_t{1} << 23;

/// Shared launches being gathered at once. They are searched in a line.
inline constexpr std::size_t open_groups = 16;

/// Bounds on a window. Its length has many divisors, so that it holds whole turns of most loops.
inline constexpr std::size_t longest_window = 120;
inline constexpr std::uint32_t heaviest_window = 1024;
/// A heavy window is cut within a multiple of this, so that changing sizes give few lengths.
inline constexpr std::size_t window_granule = 12;
/// Any less takes a whole block too.
inline constexpr std::int64_t least_work = 256;
/// Larger tasks are better as branches, where one fills the gaps of another.
inline constexpr std::int64_t work_in_a_node = std::int64_t{1} << 20;
/// A graph of fewer launches is no faster than they are, unless a thread waits for it. A longer one holds its results
/// back.
inline constexpr std::size_t fewest_nodes = 6;
inline constexpr std::size_t fewest_awaited_nodes = 2;
inline constexpr duration longest_replay = 2 * lane_budget;
inline constexpr int rests_after_long_replay = 64;

/// Building a graph costs what about three replays save, and as much again as 40 nodes more.
inline constexpr std::uint64_t sightings_to_build = 5;
inline constexpr std::size_t build_overhead_nodes = 40;
inline constexpr std::size_t launches_for_a_replay = 4;
inline constexpr int steps_for_a_replay = 32;
inline constexpr int misses_between_tries = 6;
/// Joins can stand for any number of tasks, so choosing a replay's members looks no further into them than this.
inline constexpr int join_edges_for_a_replay = 4096;

/// Patterns that are kept, and for how many windows one counts as in use.
inline constexpr std::size_t most_patterns = 128;
inline constexpr std::size_t pattern_memory = 512;
/// Where nothing repeats, the search looks at about a tenth of a source's tasks. A pause ends when a loop begins.
inline constexpr std::uint32_t misses_before_a_pause = 64;
inline constexpr std::uint32_t misses_for_a_new_loop = 16;
inline constexpr std::uint32_t tasks_in_a_pause = 65'536;
/// Sources that share an entry cut each other's windows short.
inline constexpr std::size_t watched_sources = 1024;

/// How long the tasks of a round trip may be held for the rest to come. A thread submits a whole window in half of it.
inline constexpr duration longest_hold = std::chrono::microseconds(40);
/// The same within a long loop, where the device is busy with the window before.
inline constexpr duration longest_hold_in_a_loop = std::chrono::microseconds(80);
/// After a hold in vain a pattern goes unheld once, and twice as often each time, up to this.
inline constexpr int most_unheld_trips = 1024;
/// The round trips of one source that are known at once, as a step may wait in several places.
inline constexpr std::size_t trips_of_a_source = 4;
/// Where others submit more times as many tasks as a source, its times are theirs, and sharing launches does better.
inline constexpr std::uint64_t crowd = 3;

/// So many frames allow one piece to be fetched ahead of its user. The next user's own are fetched in any number.
inline constexpr std::size_t frames_for_one_ahead = 16;
/// The one large call then has the other seven eighths for its data and scratch.
inline constexpr std::size_t frames_for_one_of_small_calls = 8;
/// After this long the oldest ready user is hurried, and if nothing has ended or moved, any that fits.
inline constexpr duration patience_for_frames = std::chrono::milliseconds(250);
/// When only exports and bodies that wait hold frames, and nothing has changed for this long, a user is refused.
inline constexpr duration patience_for_any_frame = std::chrono::seconds(1);

}  // namespace sluice::detail::schedule::tuning
