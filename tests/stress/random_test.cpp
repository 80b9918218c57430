// Seeded random programs against a serial reference.
#include "stress/program.hpp"
#include "support/spilling.hpp"

namespace sluice::test {
namespace {

BACKEND_TEST(features, each_give_the_serial_result) {
  for (const feature& each : features()) {
    if (each.needs_gpu && on != target::cuda) continue;
    for (const index_t size : {2, 101, 70'000}) {
      std::vector<int> expected = iota(size, -50);
      const buffer<int> x(rt, expected);
      for (const int salt : {3, 34}) {
        each.submit(rt, x, salt);
        each.expect(expected, salt);
      }
      EXPECT_TRUE(x.to_vector() == expected) << each.name << " on " << size;
    }
  }
}

runtime_options options_for(unsigned seed) {
  return {.lanes = 1 + static_cast<int>(seed % 5),
          .pending_limit = seed % 7 == 0 ? 5 : 1000,
          .replay = seed % 17 != 0,
          .fft_plans = seed % 19 == 0 ? 2 : 32,
          .report = seed % 11 == 0,
          .check = seed % 13 == 0,
          .shuffle = seed % 3 != 0 ? std::optional(seed) : std::nullopt,
          .capture = seed % 4 == 0};
}

/// `size` is that of the arrays. Now and then, a fill of `ballast` ints pushes them off the first runtime's device.
void run_seed(unsigned seed, const std::vector<runtime>& homes, std::size_t size, index_t ballast = 0) {
  const std::vector<error_log> logs(homes.begin(), homes.end());
  {
    const buffer<int> heavy(homes.front(), ballast, no_init);
    std::array<program, 2> parts{program(homes, seed, size), program(homes, seed * 1001 + 1, size)};
    on_threads(1 + static_cast<int>(seed % 4), [&](int thread) {
      SCOPED_TRACE(testing::Message() << "seed " << seed);
      for (int i = 0; i < 60; ++i) {
        ASSERT_NO_THROW(parts.at(static_cast<std::size_t>(thread + i / 7) % 2).step());
        if (i % 12 == 5) fill(heavy, i);
      }
    });
    heavy.wait();
    for (program& each : parts) ASSERT_NO_THROW(each.check_all());
  }
  for (const runtime& each : homes) {
    ASSERT_NO_THROW(each.wait());
    EXPECT_EQ(each.stats().live_bytes, 0);
  }
  for (const error_log& each : logs) {
    for (const std::string& text : each.texts()) EXPECT_NE(text.find("planned"), std::string::npos) << text;
  }
  if (options_for(seed).report) EXPECT_NE(homes.front().report().find(" tasks in "), std::string::npos);
}

// SLUICE_TEST_PROGRAMS sets how many, and SLUICE_TEST_FIRST_SEED which.
void for_seeds(unsigned usual, const std::function<void(unsigned)>& run) {
  const unsigned first = setting("SLUICE_TEST_FIRST_SEED", 1);
  for (unsigned seed = first; seed - first < random_programs(usual) && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    run(seed);
  }
}

BACKEND_TEST(random_programs, give_the_serial_result) {
  for_seeds(
      65, [&](unsigned seed) { run_seed(seed, {make_runtime(on, options_for(seed))}, seed % 31 == 0 ? 90'000 : 200); });
}

BACKEND_TEST(random_programs, do_so_while_they_spill) {
  index_t fetched = 0;
  const std::size_t largest = has_large_pieces(on) ? 5000 : 900;
  for_seeds(14, [&](unsigned seed) {
    const runtime own = spilling_runtime(on, options_for(seed));
    run_seed(seed, {own}, seed % 3 == 1 ? largest : 200, sixteenths(on, 20));
    fetched += own.stats().fetched_bytes;
  });
  EXPECT_GT(fetched, 0);
}

BACKEND_TEST(random_programs, do_so_over_several_runtimes) {
  for_seeds(14, [&](unsigned seed) {
    const runtime first = seed % 2 == 0 ? spilling_runtime(on, options_for(seed)) : make_runtime(on, options_for(seed));
    run_seed(seed, {first, make_runtime(on, options_for(seed + 1)), make_runtime(target::cpu)}, 200,
             seed % 2 == 0 ? sixteenths(on, 20) : 0);
  });
}

}  // namespace
}  // namespace sluice::test
