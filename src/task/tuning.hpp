// Which tasks count as small.
#pragma once

#include "base/tuning.hpp"

namespace sluice::detail::tuning {

/// Tasks up to these sizes take about as long as a launch, and may share one.
inline constexpr index_t shareable_items = index_t{1} << 16;
inline constexpr index_t shareable_bytes = 256 * kib;

/// Results up to this size come back in flagged words, which double their bytes on the link.
inline constexpr index_t flagged_bytes = kib;

/// In a graph, kernels up to this size read their arguments from a table, which costs the host least.
inline constexpr index_t mergeable_threads = index_t{1} << 20;

/// The recorded calls of one lane share this much scratch. Calls that need more are too long to gain from a graph.
inline constexpr index_t lane_scratch_bytes = 16 * mib;
/// The same goes for Sluice's own calls of libraries on more data than this.
inline constexpr index_t most_captured_bytes = 4 * mib;

/// For guessing a kernel's time from its size.
inline constexpr index_t threads_a_microsecond = 8192;
inline constexpr index_t bytes_a_microsecond = 2 * mib;

}  // namespace sluice::detail::tuning
