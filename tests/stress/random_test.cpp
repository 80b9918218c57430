// Seeded random programs against a serial reference.
#include "stress/program.hpp"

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

// SLUICE_TEST_PROGRAMS sets how many, and SLUICE_TEST_FIRST_SEED which.
BACKEND_TEST(random_programs, give_the_serial_result) {
  const unsigned first = setting("SLUICE_TEST_FIRST_SEED", 1);
  for (unsigned seed = first; seed - first < random_programs(65) && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const runtime_options options = options_for(seed);
    const runtime own = make_runtime(on, options);
    const error_log log(own);
    {
      std::array<program, 2> parts{program(own, seed), program(own, seed * 1001 + 1)};
      on_threads(1 + static_cast<int>(seed % 4), [&](int thread) {
        SCOPED_TRACE(testing::Message() << "seed " << seed);
        for (int i = 0; i < 60; ++i) ASSERT_NO_THROW(parts.at(static_cast<std::size_t>(thread + i / 7) % 2).step());
      });
      for (program& each : parts) ASSERT_NO_THROW(each.check_all());
    }
    ASSERT_NO_THROW(own.wait());
    EXPECT_EQ(own.stats().live_bytes, 0);
    for (const std::string& text : log.texts()) EXPECT_NE(text.find("planned"), std::string::npos) << text;
    if (options.report) EXPECT_NE(own.report().find(" tasks in "), std::string::npos);
  }
}

}  // namespace
}  // namespace sluice::test
