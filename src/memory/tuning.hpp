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

}  // namespace sluice::detail::tuning
