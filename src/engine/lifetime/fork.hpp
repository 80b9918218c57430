#pragma once

namespace sluice::detail {

/// From now on a child of `fork` finds what the process shares whole and unlocked, and can make runtimes of its own.
void prepare_for_forks();

}  // namespace sluice::detail
