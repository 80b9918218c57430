// What the report says of each loop.
#include <random>
#include <sluice/loop/repeat_until.hpp>

#include "diagnose/reporting.hpp"
#include "support/gate.hpp"

namespace sluice::test {
namespace {

struct add_first {
  SLUICE_FN void operator()(index_t i, view<const int> from, view<int> to) const { to[i] += from[0]; }
};

std::string report_after_all(const runtime& own) {
  own.wait();
  return own.report();
}

BACKEND_TEST(report, lists_each_loop_apart) {
  const runtime own = make_runtime(on, {.report = true, .shuffle = 1});
  const buffer<int> x(own, 2000);
  const scalar<bool> done(own);
  const gate held;
  held.hold(x);
  const int first = __LINE__;
  for (int step = 1; step <= 2000; ++step) fill(x.slice(0, step), step);
  for (int step = 0; step < 10; ++step) {
    fill(x, 0);
    copy(x.slice(0, 1), x.slice(1, 1));
  }
  repeat_until(done, 5, [&] { add(x, 1); });
  static_cast<void>(own.stats());  // The dispatcher answers once it has seen every task
  held.open();
  const std::string text = report_after_all(own);
  EXPECT_TRUE(holds(text, "From fill at " + line(first + 1) + ", over 1 line: 1"));
  EXPECT_TRUE(holds(text, " of 2000 launches were replayed.\n  From fill at " + line(first + 3) +
                              ", over 2 lines: 0 of 20 launches were replayed.\n     It is too short"));
  EXPECT_TRUE(holds(text, "repeat_until at " + line(first + 6) + " ran on the device alone."));
}

BACKEND_TEST(report, takes_no_job_that_many_threads_run_once_for_a_loop) {
  const runtime own = make_runtime(on, {.report = true});
  on_threads(20, [&](int thread) { fill(buffer<int>(own, 10, no_init), thread); });
  EXPECT_FALSE(holds(report_after_all(own), "Loops"));
}

BACKEND_TEST(report, finds_a_loop_that_a_host_task_keeps_from_replay) {
  expect_finding(on, "A loop that could not replay: on_host", [](const runtime& own, bool is_mended) {
    const buffer<int> x(own, 10);
    for (int step = 0; step < 200; ++step) {
      add(x, 1);
      if (!is_mended || step % 50 == 0) on_host([] {}, also(x));
    }
    EXPECT_EQ(static_cast<bool>(holds(report_after_all(own), "Cure: Submit the host task only")), !is_mended);
    return line(__LINE__ - 3);
  });
}

SLUICE_TEST_ON(report, finds_a_loop_that_a_large_copy_keeps_from_replay, target::staged, target::cuda) {
  const runtime own = make_runtime(on, {.report = true});
  const buffer<int> x(own, 10);
  constexpr index_t part = 200'000;
  const std::vector<int> input(20 * part);
  const auto lent = borrow(own, input);
  for (index_t first = 0; first < lent.size(); first += part) {
    for_each(10, add_first{}, lent.slice(first, part), x);
  }
  const std::string at = line(__LINE__ - 2);
  const std::string text = report_after_all(own);
  EXPECT_TRUE(holds(text, "cannot hold the large copy of for_each at " + at));
  EXPECT_TRUE(holds(text, "Cure: Keep the data on the device"));
}

BACKEND_TEST(report, finds_the_line_that_makes_a_loop_irregular) {
  expect_finding(on, "A loop that could not replay: fill", [](const runtime& own, bool is_mended) {
    std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): tests repeat
    const buffer<int> x(own, 300);
    for (int step = 0; step < 1000; ++step) {
      add(x, 1);
      if (is_mended || random() % 5 < 2) fill(x.slice(0, 1 + random() % 300), step);
    }
    return line(__LINE__ - 2);
  });
}

BACKEND_TEST(report, says_that_replay_is_off) {
  for (const bool replay : {false, true}) {
    const runtime own = make_runtime(on, {.replay = replay, .report = true});
    const buffer<int> x(own, 10);
    for (int step = 0; step < 300; ++step) add(x, 1);
    EXPECT_EQ(static_cast<bool>(holds(report_after_all(own), "The option replay is off")), !replay);
  }
}

}  // namespace
}  // namespace sluice::test
