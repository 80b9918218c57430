// The limits and thresholds of reports, traces and checks.
#pragma once

#include "base/tuning.hpp"

namespace sluice::detail::tuning {

// What is kept.
inline constexpr std::size_t most_source_lines = 4096;
inline constexpr std::size_t most_line_pairs = 16'384;
inline constexpr std::size_t most_spans = 100'000;
inline constexpr std::size_t most_tracked_runs = 65'536;
inline constexpr std::size_t most_tracked_boxes = 1024;
inline constexpr index_t largest_watched_borrow = 1024 * mib;

/// A parameter's contents are compared before and after its task's 1st, 2nd, 4th, ... run.
inline constexpr index_t last_sampled_run = 128;
inline constexpr index_t largest_sample = 64 * mib;
inline constexpr index_t digest_bytes = 256;

// What it takes to make a finding.
inline constexpr index_t turns_of_a_loop = 8;
inline constexpr index_t needless_edges = 3;
inline constexpr index_t much_pageable = 64 * mib;
/// A line thrashes if it fetches again this part of all that is fetched.
inline constexpr index_t thrashing_divisor = 16;
inline constexpr index_t many_transforms = 64;
inline constexpr index_t many_launches = 100;
inline constexpr index_t many_new_arguments = 32;
/// Up to these, most of a loop is over before it has a graph.
inline constexpr index_t windows_to_expect_replay = 8;
inline constexpr index_t trips_to_expect_replay = 64;
inline constexpr std::uint32_t small_launch_weight = 16;
inline constexpr auto slow_start = 50ms;

inline constexpr auto shuffle_pause = 100us;

}  // namespace sluice::detail::tuning
