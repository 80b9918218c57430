#include "base/cgroup.hpp"

#include <fstream>
#include <string>

namespace sluice::detail {

namespace {

using limit_reader = std::optional<index_t> (*)(const std::filesystem::path& group);

// Each line is "number:controllers:path", with no controllers in version 2. In a container the mount may be the group
// itself, which is then found as its last ancestor.
std::optional<index_t> tightest_limit(const cgroup_files& files, const std::string& controller, limit_reader read) {
  std::optional<index_t> tightest;
  std::ifstream lines(files.membership);
  for (std::string number, controllers, path;
       std::getline(lines, number, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    if (!controllers.empty() && (',' + controllers + ',').find(',' + controller + ',') == std::string::npos) continue;
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      const std::optional<index_t> found = read(files.mounts / controllers / group);
      if (found && (!tightest || found < tightest)) tightest = found;
      if (group.empty()) break;
    }
  }
  return tightest;
}

std::optional<index_t> quota_in(const std::filesystem::path& group) {
  index_t time = 0;
  index_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> time >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> time;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return time > 0 && period > 0 ? std::optional((time - 1) / period + 1) : std::nullopt;
}

std::optional<index_t> memory_limit_in(const std::filesystem::path& group) {
  index_t bytes = 0;
  if (!(std::ifstream(group / "memory.max") >> bytes)) std::ifstream(group / "memory.limit_in_bytes") >> bytes;
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

}  // namespace

std::optional<index_t> cgroup_quota(const cgroup_files& files) { return tightest_limit(files, "cpu", &quota_in); }

std::optional<index_t> cgroup_memory_limit(const cgroup_files& files) {
  return tightest_limit(files, "memory", &memory_limit_in);
}

}  // namespace sluice::detail
