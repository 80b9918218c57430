// The sizes of blocks, and the bounds on what the pools keep.
#pragma once

#include "base/tuning.hpp"

namespace sluice::detail::tuning {

/// Blocks up to `small_block` are cut from slabs. Transfers of that size are staged in one piece.
inline constexpr index_t small_block = 256 * kib;
inline constexpr index_t slab_bytes = mib;
/// For small transfers, loops' arguments and messages. Beyond it, each goes a slower way that needs none.
inline constexpr index_t pinned_limit = 256 * mib;
/// They are searched in a line. The oldest are freed first.
inline constexpr std::size_t cached_large_blocks = 1024;

/// A thread that runs ahead of the device would fill it with temporaries that are already dropped. So while
/// those hold more than the limit, it may take the allowance, and then waits for frees for `stall_timeout` at most.
inline constexpr index_t pending_free_limit = 256 * mib;
inline constexpr index_t pending_free_allowance = 16 * mib;

/// Another framework's memory goes back within this time. A thread that waits has usually returned it before.
inline constexpr auto release_delay = 10ms;

/// With `spill`, the device's memory is cut into about so many pieces. Mapping one takes about 50 us whatever its size,
/// and a task needs all those that it touches.
inline constexpr index_t pieces_on_a_device = 512;
inline constexpr index_t largest_piece = 16 * mib;
/// A part of a copy may straddle two pieces on either side, and a small transfer is never cut.
inline constexpr index_t fewest_frames = 4;
inline constexpr index_t least_spill_limit = mib;
/// A move copies one way and then the other. This many keep both directions of the link full.
inline constexpr std::size_t most_moves = 8;
inline constexpr auto look_at_waiting_users = 50ms;
/// Spilling leaves this part of what the host has left.
inline constexpr index_t host_margin_divisor = 16;

}  // namespace sluice::detail::tuning
