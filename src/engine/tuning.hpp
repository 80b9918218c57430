// The thresholds of the dispatcher and its workers.
#pragma once

#include "base/tuning.hpp"

namespace sluice::detail::tuning {

/// Entries that the dispatcher reads before it plans again. Replays leave it little time to spare.
inline constexpr std::size_t entries_per_round = 4096;
inline constexpr std::size_t entries_between_replays = 512;
/// While tasks share no launches it reads about a window's worth, or this part of a longer queue.
inline constexpr std::size_t fewest_entries_per_round = 128;
inline constexpr std::size_t rounds_to_catch_up = 8;

/// After its spin, an idle GPU's dispatcher dozes for this long: it looks at the queue now and then, about as soon as
/// it could be woken, so that a post need make no system call.
inline constexpr auto doze = 2ms;

/// A waiting thread with less stack does not dispatch: planning recurses through joins, and CUDA states no bound.
inline constexpr index_t stack_to_dispatch = mib;

/// A full batch of calls takes a worker about 0.5 ms.
inline constexpr auto longest_open_batch = 2ms;
/// Only a function that blocks, or that loads a library's code, takes this much longer.
inline constexpr auto patience_with_a_closed_batch = 10ms;

/// A sleeper is woken through at most about this many others.
inline constexpr std::size_t longest_wake_chain = 128;

/// Another worker may be started when host tasks have queued for this long with no worker coming free.
inline constexpr auto worker_start_delay = 1ms;
inline constexpr std::size_t most_workers = 4096;
/// Asking the kernel whether a worker is running takes about 10 us.
inline constexpr auto look_at_running_workers = 10ms;
inline constexpr int sleepers_rechecked = 4;
/// While no task ends, the running workers beyond the cores double in this time, or in twice the longest wait for an
/// end.
inline constexpr auto quickest_doubling = 500ms;
inline constexpr auto slowest_doubling = 8s;
/// With this many workers beyond the cores, one that waits sees to what it waits for.
inline constexpr std::size_t workers_before_help = 16;

/// Finished tasks' closures go to a worker together, so that one wake-up serves many.
inline constexpr std::size_t closures_per_cleanup = 256;
inline constexpr auto closure_delay = 500us;

/// With more tasks pending on the CPU, the time to wake the dispatcher is hidden behind them.
inline constexpr std::size_t tasks_worth_a_sleep = 32;

/// Where neither of two runtimes can reach the other's memory, a copy passes through the host in such parts.
inline constexpr index_t relayed_bytes = 32 * mib;

}  // namespace sluice::detail::tuning
