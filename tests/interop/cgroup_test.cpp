#include "base/cgroup.hpp"

#include <unistd.h>

#include <fstream>
#include <map>

#include "support/harness.hpp"

namespace sluice::test {
namespace {

std::optional<index_t> limit_with(const std::map<std::string, std::string>& files,
                                  decltype(&detail::cgroup_quota) read) {
  const auto root = std::filesystem::path(testing::TempDir()) / ("sluice-cgroup-" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const std::optional<index_t> found = read({.membership = root / "self", .mounts = root});
  remove_all(root);
  return found;
}

std::optional<index_t> quota_with(const std::map<std::string, std::string>& files) {
  return limit_with(files, &detail::cgroup_quota);
}

TEST(cgroup, memory_limit_is_read_in_both_versions) {
  const auto read = &detail::cgroup_memory_limit;
  EXPECT_EQ(limit_with({{"self", "0::/a/b\n"}, {"a/memory.max", "4096\n"}, {"a/b/memory.max", "max\n"}}, read), 4096);
  EXPECT_EQ(limit_with({{"self", "3:memory:/a\n"}, {"memory/a/memory.limit_in_bytes", "8192\n"}}, read), 8192);
}

TEST(cgroup, quota_is_the_tightest_above_the_process) {
  EXPECT_EQ(quota_with({{"self", "0::/a/b\n"},
                        {"cpu.max", "800000 100000\n"},
                        {"a/cpu.max", "250000 100000\n"},
                        {"a/b/cpu.max", "max 100000\n"},
                        {"c/cpu.max", "100000 100000\n"}}),
            3);
  EXPECT_EQ(quota_with({{"self", "0::/\n"}, {"cpu.max", "1000 100000\n"}}), 1);
  EXPECT_EQ(quota_with({{"self", "0::/\n"}, {"cpu.max", "max 100000\n"}}), std::nullopt);
  EXPECT_EQ(quota_with({}), std::nullopt);
}

TEST(cgroup, of_version_1_may_be_mounted_at_its_own_root) {
  const auto with = [](const char* quota) {
    return quota_with({{"self", "5:cpuset:/docker/x\n4:cpu,cpuacct:/docker/x\n"},
                       {"cpu,cpuacct/cpu.cfs_quota_us", quota},
                       {"cpu,cpuacct/cpu.cfs_period_us", "50000\n"}});
  };
  EXPECT_EQ(with("200000\n"), 4);
  EXPECT_EQ(with("-1\n"), std::nullopt);
}

}  // namespace
}  // namespace sluice::test
