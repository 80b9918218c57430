// Timing the ways of a loop: every step runs once, and the report says what won.
#include "diagnose/reporting.hpp"
#include "iterate/hints.hpp"

namespace sluice::test {
namespace {

struct carry_right {
  SLUICE_FN void operator()(index_t i, view<const int> in, view<int> out, view<index_t> steps, index_t step) const {
    out[i] = (i > 0 ? in[i - 1] : in[0]) + 1;
    steps[i] += step;
  }
};

struct is_at_least {
  SLUICE_FN bool operator()(index_t i, view<const int> x, int goal) const { return x[i] >= goal; }
};

struct element_of {
  SLUICE_FN int operator()(index_t i, view<const int> x) const { return x[i]; }
};

struct line {
  explicit line(const runtime& rt, index_t size = 2000) : a(rt, size), b(rt, size), steps(rt, size) {}

  template <class... More>
  // NOLINTNEXTLINE(modernize-use-nodiscard): only a loop with a condition has a result
  auto advance(index_t count, const More&... more) const {
    return iterate(count, stage(a.size(), carry_right{}, a, b, steps, current_step).reach(1), swap_stage(a, b),
                   more...);
  }
  [[nodiscard]] bool has_taken(int count, index_t sum_of_numbers) const {
    const auto size = static_cast<std::size_t>(a.size());
    return a.to_vector() == std::vector(size, count) && steps.to_vector() == std::vector(size, sum_of_numbers);
  }

  buffer<int> a, b;
  buffer<index_t> steps;
};

BACKEND_TEST(trials, in_one_long_call_take_each_step_once) {
  const hinted scope({.times_at_once = true});
  const int steps = on == target::cuda ? 30'001 : 9001;
  const line x(rt, on == target::cuda ? 2000 : 200);
  x.advance(steps);
  EXPECT_TRUE(x.has_taken(steps, index_t{steps} * (steps - 1) / 2));
  if (uses_graphs()) EXPECT_EQ(rt.stats().host_driven_loops, 0);
}

BACKEND_TEST(trials, stop_where_the_condition_holds) {
  for (const int goal : {1, 700, 9000}) {
    const runtime own = make_runtime(on);
    const hinted scope({.times_at_once = true});
    const line x(own, 100);
    const int steps = (goal + 62) / 63 * 63;
    EXPECT_EQ(x.advance(1'000'000, until(63, 100, is_at_least{}, x.a, goal)).get(), steps);
    EXPECT_TRUE(x.has_taken(steps, index_t{steps} * (steps - 1) / 2)) << goal;
  }
}

std::string report_of(const runtime& rt) {
  rt.wait();
  return rt.report();
}

BACKEND_TEST(trials, span_short_calls_and_are_reported) {
  const runtime own = make_runtime(on, {.report = true});
  const line x(own);
  x.advance(11);
  EXPECT_TRUE(holds(report_of(own), "has not run long enough"));
  const hinted scope({.times_at_once = true});
  for (int call = 1; call < 30; ++call) x.advance(11);
  EXPECT_TRUE(x.has_taken(30 * 11, index_t{30} * 55));
  EXPECT_TRUE(holds(report_of(own), "that was the fastest of"));
}

BACKEND_TEST(trials, leave_a_loop_with_a_reduction_alone) {
  const runtime own = make_runtime(on, {.report = true});
  const hinted scope({.times_at_once = true});
  const line x(own);
  const scalar<int> total(own);
  x.advance(5, reduce_stage(2000, 0, plus{}, element_of{}, x.a, into(total)));
  EXPECT_EQ(total.get(), 10'000);
  EXPECT_TRUE(holds(report_of(own), "its sizes alone choose, so that its sums"));
}

}  // namespace
}  // namespace sluice::test
