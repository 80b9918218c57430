// Mixed load on one runtime: for a second, and for SLUICE_TEST_SECONDS if that is a minute or more.
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "stress/program.hpp"

namespace sluice::test {
namespace {

struct holdings {
  runtime_stats stats;
  index_t resident_mib = 0;
  index_t files = 0;
  index_t free_device_mib = 0;
};

holdings holdings_of(const runtime& rt) {
  rt.wait();
  index_t mapped = 0;
  index_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  const holdings now{.stats = rt.stats(),
                     .resident_mib = resident * sysconf(_SC_PAGESIZE) >> 20,
                     .files = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}),
                     .free_device_mib = rt.device().is_cuda() ? free_device_bytes() >> 20 : 0};
  std::cout << now.stats.tasks << " tasks: " << now.resident_mib << " MiB resident, "
            << (now.stats.reserved_bytes >> 20) << " reserved, " << now.free_device_mib << " free on the GPU; "
            << now.stats.streams << " streams, " << now.stats.events << " events, " << now.stats.cached_graphs
            << " graphs, " << now.stats.fft_plans << " plans, " << now.stats.host_threads << " workers, " << now.files
            << " files\n";
  return now;
}

/// What is held after each third of the time.
std::vector<holdings> run_mixed_load(target on, std::chrono::milliseconds time) {
  using clock = std::chrono::steady_clock;
  const std::chrono::milliseconds third = time / 3;
  const runtime own = make_runtime(on);
  own.on_error([](const error& failure) { EXPECT_NE(std::string(failure.what()).find("planned"), std::string::npos); });
  std::atomic<unsigned> seed = 0;
  std::vector<holdings> after;
  while (after.size() < 3) {
    on_threads(8, [&, end = clock::now() + third](int /*thread*/) {
      for (bool is_first = true; (is_first || clock::now() < end) && !testing::Test::HasFailure(); is_first = false) {
        ++seed;
        program steps({own}, seed, seed % 31 == 0 ? 90'000 : 200);
        for (int i = 0; i < 100; ++i) steps.step();
        steps.check_all();
      }
    });
    after.push_back(holdings_of(own));
    EXPECT_EQ(after.back().stats.live_bytes, 0);
  }
  const runtime_stats& last = after.back().stats;
  EXPECT_LE(last.fft_plans, 6);  // Three lengths, both ways
  if (own.device().is_cuda()) {
    EXPECT_EQ(last.streams, after.front().stats.streams);
    EXPECT_LE(last.cached_graphs, 128 + 64 + 512 * last.streams);  // For replay, for loops, and the lanes' recordings
  }
  return after;
}

BACKEND_TEST(mixed_load, stays_right_and_within_the_caches_bounds) { run_mixed_load(on, std::chrono::seconds(1)); }

BACKEND_TEST(mixed_load, keeps_memory_and_handles_flat) {
  const std::chrono::seconds time(setting("SLUICE_TEST_SECONDS", 0));
  if (time < std::chrono::minutes(1))
    GTEST_SKIP() << "the caches are still filling unless SLUICE_TEST_SECONDS is 60 or more";
  const std::vector<holdings> after = run_mixed_load(on, time);
  const holdings& early = after.front();
  const holdings& late = after.back();
  EXPECT_EQ(late.files, early.files);
  EXPECT_LE(late.stats.events, 2 * early.stats.events);
  EXPECT_LE(late.resident_mib, early.resident_mib + 128);
  EXPECT_GE(late.free_device_mib, early.free_device_mib - 128);
}

}  // namespace
}  // namespace sluice::test
