// The cores that the process may use.
#pragma once

#include <filesystem>
#include <optional>

namespace sluice::detail {

/// Those that the process started with, within its cgroup's quota.
int usable_cores();

/// Lets the calling thread run on all of those, whatever its parent was bound to.
void use_all_cores();

/// The tightest quota of a process's cgroup and those above it, in cores and rounded up. `membership` is as
/// /proc/self/cgroup, and `mounts` as /sys/fs/cgroup.
std::optional<int> cgroup_quota(const std::filesystem::path& membership, const std::filesystem::path& mounts);

}  // namespace sluice::detail
