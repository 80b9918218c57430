// The runtime's limits and thresholds. docs/architecture.md lists those that users can meet.
#pragma once

#include <chrono>
#include <sluice/config.hpp>

namespace sluice::detail::tuning {

using namespace std::chrono_literals;

inline constexpr index_t kib = 1024;
inline constexpr index_t mib = 1024 * kib;

/// Tasks up to these sizes take about as long as a launch, and may share one.
inline constexpr index_t shareable_items = index_t{1} << 16;
inline constexpr index_t shareable_bytes = 256 * kib;

/// In a graph, kernels up to this size read their arguments from a table, which costs the host least.
inline constexpr index_t mergeable_threads = index_t{1} << 20;
/// For guessing a kernel's time from its size.
inline constexpr index_t threads_a_microsecond = 8192;
inline constexpr index_t bytes_a_microsecond = 2 * mib;
inline constexpr std::size_t cached_replays = 128;
inline constexpr std::size_t cached_loops = 64;

/// Letters that the dispatcher reads before it plans again. Replays leave it little time to spare.
inline constexpr std::size_t letters_per_round = 4096;
inline constexpr std::size_t letters_between_replays = 512;

/// Blocks up to `small_block` are cut from slabs. Transfers of that size are staged in one piece.
inline constexpr index_t small_block = 256 * kib;
inline constexpr index_t slab_bytes = mib;
inline constexpr index_t block_alignment = 256;
inline constexpr index_t pinned_limit = 256 * mib;
inline constexpr std::size_t cached_large_blocks = 1024;

/// Threads that stage large pageable copies, and further callers that may stage a single slab at once.
inline constexpr std::size_t most_porters = 12;
inline constexpr std::size_t slabs_for_a_porter = 4;
inline constexpr index_t porters_turn = 16 * mib;
inline constexpr std::size_t spare_porter_kits = 4;

/// A pipeline's chunks. Pageable data moves a seventh more slowly with 8 in flight; pinned data fills the link.
inline constexpr index_t chunk_bytes = 8 * mib;
inline constexpr index_t chunks_in_flight = 16;
inline constexpr std::size_t pinned_chunks_in_flight = 8;
inline constexpr index_t fewest_chunks = 16;

/// How long a thread waits for something that it may itself be holding up.
inline constexpr auto patience = 250ms;

/// While dropped data holds more than `doomed_limit`, a thread may take `doomed_allowance` of new
/// memory and then waits for frees, with `patience`.
inline constexpr index_t doomed_limit = 256 * mib;
inline constexpr index_t doomed_allowance = 16 * mib;

/// Tasks that a thread may have pending beyond the runtime's limit.
inline constexpr int task_allowance = 64;

/// Sleeping and being woken takes 30 to 100 us, so threads first look out for about that long.
inline constexpr auto waiter_spin = 150us;
inline constexpr auto worker_spin = 30us;
inline constexpr auto idle_spin = 100us;
/// When giving way has cost this long, the machine is busy, and for a spell no thread spins.
inline constexpr auto lost_slice = 1ms;
inline constexpr auto busy_spell = 50ms;
/// A sleeper is woken through at most about this many others.
inline constexpr std::size_t longest_wake_chain = 128;
/// A GPU does not ring: it is polled without pause for this long, then ever more rarely.
inline constexpr auto polling_spin = 2ms;
inline constexpr auto shortest_poll = 10us;
inline constexpr auto longest_poll = 500us;

/// Another worker is started when host tasks have queued for this long with no worker coming free.
inline constexpr auto worker_patience = 1ms;
inline constexpr std::size_t most_workers = 4096;

/// Names of tasks are kept for good.
inline constexpr std::size_t most_names = 4096;
inline constexpr std::size_t longest_name = 200;

/// Finished tasks' closures go to a worker together, so that one wake-up serves many.
inline constexpr std::size_t closures_per_chore = 256;
inline constexpr auto closure_delay = 500us;

}  // namespace sluice::detail::tuning
