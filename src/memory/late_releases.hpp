// Releases that no wait may depend on.
//
// Another framework's deleter may need a lock that a waiting thread holds, as Python's do. So it is called by a thread
// of the program that comes by, or else by a thread of its own, which lives only while some are due.
#pragma once

#include <functional>
#include <mutex>

namespace sluice::detail {

/// `attempt` is called until it returns true, and then destroyed.
void release_later(std::function<bool()> attempt) noexcept;
/// Makes each attempt that no other thread is making, unless this one is in a task.
void attempt_releases();

/// Held across `fork`.
std::mutex& late_releases_mutex();
void forget_late_releases_locked();

}  // namespace sluice::detail
