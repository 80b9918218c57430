// The CUDA back end's thresholds, and the bounds on what it keeps.
#pragma once

#include <array>

#include "memory/tuning.hpp"
#include "task/tuning.hpp"

namespace sluice::detail::tuning {

/// Each graph is for one shape and one lane. The least recently used goes.
inline constexpr std::size_t cached_replays = 128;
inline constexpr std::size_t cached_loops = 64;

/// Room for the calls of a few full windows.
inline constexpr std::size_t recordings_of_a_lane = 512;
/// A window's calls have a graph for each combination of recordings, once that has come twice among about so many.
inline constexpr std::size_t remembered_combinations = 64;

/// A graph takes about 4 us a node to instantiate, and a thread 60 us to start.
inline constexpr std::size_t nodes_to_build_aside = 32;

/// An idle device waits 2 us for each node that changes its size. With more of those in a line, it starts sooner on
/// chains.
inline constexpr index_t resized_for_an_idle_device = 24;

/// The nodes in a lane's graphs for launches with no pattern, longest first. With many divisors, a loop's kernels
/// tend to come back to the same nodes. Building one costs about what it saves in its first few uses.
inline constexpr std::array<std::size_t, 2> chain_lengths{12, 6};
inline constexpr int wants_to_build_a_chain = 4;

/// Asking about an event takes 1.4 us. While flags will tell of a lane's end, that is only done to learn of faults.
inline constexpr unsigned polls_for_a_query = 64;

/// Fetching a table takes a node and a patch, so fewer nodes than this are patched themselves.
inline constexpr std::size_t fewest_table_nodes = 3;
/// Blocks with nothing to do cost little while each has a multiprocessor to itself.
inline constexpr index_t most_idle_blocks = 64;

/// Free memory beyond this goes back to the driver, for the rest of the program.
inline constexpr index_t kept_by_cuda_pool = 1024 * mib;

/// With `spill` and no limit, this part of the free memory is left to libraries, graphs and the rest of the program.
inline constexpr std::size_t unspilled_divisor = 16;

/// One thread cannot fill the link from pageable memory. Up to three quarters of the cores share a large copy.
inline constexpr std::size_t most_staging_threads = 12;
/// A thread fills or empties one of its slabs while the others are on the link. If nothing is uploaded, it takes only
/// its share of 12 downloads ahead: more would arrive together at the end.
inline constexpr std::size_t slabs_for_a_copy_stream = 4;
inline constexpr index_t least_staged_piece = 256 * kib;
/// A long copy lets others by after each such part.
inline constexpr index_t staging_turn = 16 * mib;
/// For callers, who stage a single slab themselves.
inline constexpr std::size_t spare_copy_streams = 4;

}  // namespace sluice::detail::tuning
