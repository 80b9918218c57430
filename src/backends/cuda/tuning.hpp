// The CUDA back end's thresholds, and the bounds on what it keeps.
#pragma once

#include "memory/tuning.hpp"
#include "task/tuning.hpp"

namespace sluice::detail::tuning {

/// Each graph is for one shape and one lane. The least recently used goes.
inline constexpr std::size_t cached_replays = 128;
inline constexpr std::size_t cached_loops = 64;

/// Fetching a table takes a node and a patch, so fewer nodes than this are patched themselves.
inline constexpr std::size_t fewest_table_nodes = 3;
/// Blocks with nothing to do cost little while each has a multiprocessor to itself.
inline constexpr index_t most_idle_blocks = 64;

/// Free memory beyond this goes back to the driver, for the rest of the program.
inline constexpr index_t kept_by_cuda_pool = 1024 * mib;

/// One thread cannot fill the link from pageable memory. Up to three quarters of the cores share a large copy.
inline constexpr std::size_t most_staging_threads = 12;
/// A thread fills or empties one of its slabs while the others are on the link.
inline constexpr std::size_t slabs_for_a_copy_stream = 4;
/// A long copy lets others by after each such part.
inline constexpr index_t staging_turn = 16 * mib;
/// For callers, who stage a single slab themselves.
inline constexpr std::size_t spare_copy_streams = 4;

}  // namespace sluice::detail::tuning
