#include "base/cores.hpp"

#include <unistd.h>

#include <fstream>
#include <map>

#include "support/harness.hpp"

namespace sluice::test {
namespace {

std::optional<int> quota_with(const std::map<std::string, std::string>& files) {
  const auto root = std::filesystem::path(testing::TempDir()) / ("sluice-cgroup-" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const std::optional<int> found = detail::cgroup_quota(root / "self", root);
  remove_all(root);
  return found;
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
