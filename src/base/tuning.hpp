// Units, and the times for which any of Sluice's threads spin and wait. Other layers keep their own thresholds.
#pragma once

#include <chrono>
#include <sluice/config.hpp>

namespace sluice::detail::tuning {

using namespace std::chrono_literals;

inline constexpr index_t kib = 1024;
inline constexpr index_t mib = 1024 * kib;

/// How long a thread waits for something that it may itself be holding up.
inline constexpr auto stall_timeout = 250ms;

/// Sleeping and being woken takes 30 to 100 us, so threads first look out for about that long.
inline constexpr auto waiter_spin = 150us;
inline constexpr auto worker_spin = 30us;
/// The next batch comes once the dispatcher has taken this one in, and a worker that slept would leave the lane idle.
inline constexpr auto spin_after_a_batch = 200us;
inline constexpr auto idle_spin = 100us;
/// CUDA's own waits never sleep. After this long, being woken adds about a hundredth.
inline constexpr auto gpu_waiter_spin = 4ms;
/// When yielding has cost this long, the machine is busy, and for a spell no thread spins.
inline constexpr auto lost_slice = 1ms;
inline constexpr auto busy_spell = 50ms;
/// A GPU or MPI wakes no thread: it is polled without pause for this long, then ever more rarely.
inline constexpr auto polling_spin = 2ms;
inline constexpr auto shortest_poll = 10us;
inline constexpr auto longest_poll = 500us;

/// The reserve of host memory. A record's share covers its node, its edges and the doubling of their arrays.
inline constexpr index_t least_reserve = 16 * mib;
inline constexpr index_t reserve_for_a_record = kib;
/// For each task and access that the dispatcher has yet to see. Short of room for a heap, glibc gives every block a
/// page of its own, and a long slice among others takes three blocks in the tree.
inline constexpr index_t reserve_for_a_block = 4 * kib;
inline constexpr index_t blocks_for_a_slice = 4;
/// Those leave the program all but this part of its address space, and of the host's memory.
inline constexpr index_t backlog_reserve_divisor = 8;
inline constexpr index_t reserve_step = 2 * mib;

/// Names of tasks are kept for good.
inline constexpr std::size_t most_names = 4096;
inline constexpr std::size_t longest_name = 200;

}  // namespace sluice::detail::tuning
