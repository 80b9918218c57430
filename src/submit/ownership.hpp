// Which runtime a call runs on, and whether it may be made at all.
#pragma once

#include <sluice/detail/draft.hpp>
#include <span>

#include "process/copies.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

/// This static copy of Sluice, among others in the process.
const library_copy& this_copy();

/// Throws if the runtime is another copy's.
void check_maker(const site& at, const core& runtime);
/// Throws unless this process, and this copy of Sluice, can use the runtime now.
void check_usable(const site& at, const core& runtime);
/// Throws where this thread may not wait at all.
void check_may_wait(const site& at);

/// The runtime that a call with these uses runs on: theirs, or else the default one. Throws if
/// there are two, or if the call cannot be made at all.
core& owner_of(const site& at, std::span<const use> uses, const thread_state& self = this_thread());

}  // namespace sluice::detail
