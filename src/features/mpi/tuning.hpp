// The limits and thresholds of messages.
#pragma once

#include "submit/feature.hpp"

namespace sluice::detail::tuning {

/// Every MPI has this many tags besides 0.
inline constexpr std::uint64_t message_tags = 32767;
/// MPI counts in `int`.
inline constexpr index_t message_piece = 1024 * mib;
/// Larger messages go through the staging threads.
inline constexpr index_t largest_pinned_message = 16 * mib;
/// So much fits the cache of pinned blocks. To unpin more would wait for the device.
inline constexpr index_t pinned_for_messages = pinned_limit / 4;
/// MPI may move a message of this size only while it is polled, so polling does not pause.
inline constexpr index_t streamed_message = 64 * kib;
/// Collectives whose arguments are being compared at once.
inline constexpr std::size_t comparisons_ahead = 8;

/// With nothing to do, the progress thread looks this often for messages that have no ready receive, and takes them in.
inline constexpr auto idle_poll = 10ms;
/// It does so sooner if one of its own has waited this long, and as much later for each MiB of the message.
inline constexpr auto early_message_delay = 1ms;
/// With more than this taken in, a sender that runs ahead is slowed to one message for each `stall_timeout`.
inline constexpr index_t much_early = 1024 * mib;
/// When an exception ends a communicator, the program has this long to print it before the other ranks are told.
inline constexpr auto unwinding_grace = 1s;
/// How long a ready message may hold up an exit, or an exception that has reached the end of a borrow.
inline constexpr auto exit_timeout = 5s;

}  // namespace sluice::detail::tuning
