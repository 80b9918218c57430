// The limits of a process's control group and those above it.
#pragma once

#include <filesystem>
#include <optional>
#include <sluice/config.hpp>

namespace sluice::detail {

struct cgroup_files {
  std::filesystem::path membership = "/proc/self/cgroup";
  std::filesystem::path mounts = "/sys/fs/cgroup";
};

/// In cores, rounded up.
std::optional<index_t> cgroup_quota(const cgroup_files& files = {});
/// In bytes.
std::optional<index_t> cgroup_memory_limit(const cgroup_files& files = {});

}  // namespace sluice::detail
