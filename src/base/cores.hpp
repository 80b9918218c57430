// The cores that the process may use.
#pragma once

namespace sluice::detail {

/// Those that the process started with, within its cgroup's quota.
int usable_cores();

/// Lets the calling thread run on all of those, whatever its parent was bound to.
void use_all_cores();

}  // namespace sluice::detail
