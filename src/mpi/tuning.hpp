// The limits and thresholds of messages. docs/mpi.md lists those that users can meet.
#pragma once

#include "runtime/tuning.hpp"

namespace sluice::detail::tuning {

/// Every MPI has this many tags besides 0.
inline constexpr std::uint64_t message_tags = 32767;
/// MPI counts in `int`.
inline constexpr index_t message_piece = 1024 * mib;
/// Four of these fit the cache of pinned blocks. Larger messages go through the porters.
inline constexpr index_t largest_pinned_message = 16 * mib;
/// MPI may move a message of this size only while it is polled, so polling does not pause.
inline constexpr index_t streamed_message = 64 * kib;
/// Collectives whose arguments are being compared at once.
inline constexpr std::size_t comparisons_ahead = 8;

/// A message that has no ready receive is taken in, once a ready task has waited this long, and as
/// long again for each MiB that has been taken in.
inline constexpr auto early_message_patience = 1ms;
/// When an exception ends a communicator, the program has this long to print it before the other ranks are told.
inline constexpr auto unwinding_grace = 1s;
/// How long a ready message may hold up an exit.
inline constexpr auto exit_patience = 5s;

}  // namespace sluice::detail::tuning
