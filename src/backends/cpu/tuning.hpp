// The CPU back end's thresholds.
#pragma once

#include "base/tuning.hpp"

namespace sluice::detail::tuning {

inline constexpr int most_cpu_threads = 1024;
/// Calls of `share_out` that have help at once. Further ones run on their own thread.
inline constexpr std::size_t nested_ranges = 16;

/// Handing out shares and hearing of their ends takes about 2 us, and each further thread adds a little.
inline constexpr double least_shared_ns = 4e3;
inline constexpr double shortest_share_ns = 500;
/// The work that pays for waking a thread.
inline constexpr double waking_ns = 20e3;

/// A piece costs about 0.1 us. It should be a small part of a share, and short enough for other lanes to get their
/// turn.
inline constexpr double shortest_piece_ns = 8e3;
inline constexpr double longest_piece_ns = 1e6;
inline constexpr double pieces_in_a_share = 64;
/// Pieces begin at multiples of this, where there are enough items: vector loops and cache lines then stay whole.
inline constexpr index_t vector_run = 64;

/// A stolen piece's data is in another core's cache, and even looking slows the others. So a thread with nothing to do
/// waits for longer than a step takes to follow another, unless it has had to steal in the last. It waits longer still
/// before it takes the last pieces of a thread that is at work.
inline constexpr auto delay_of_theft = 10us;
inline constexpr auto delay_of_next_theft = 1us;
inline constexpr auto delay_of_any_theft = 40us;
/// After that it gives way to other threads, and then sleeps.
inline constexpr auto pool_spin = 200us;

}  // namespace sluice::detail::tuning
