// Algorithms and teams inside loops.
#include <sluice/algorithm.hpp>
#include <sluice/loop/repeat_until.hpp>
#include <sluice/team.hpp>

#include "support/gate.hpp"
#include "support/kernels.hpp"

namespace sluice::test {
namespace {

struct add_row_maximum {
  SLUICE_FN void operator()(const team& all, index_t row, view<int, 2> x) const {
    const int largest = all.reduce(x.extent(1), 0, maximum{}, [&](index_t i) { return x(row, i) & 7; });
    all.for_each(x.extent(1), [&](index_t i) { x(row, i) = (x(row, i) + largest + static_cast<int>(i)) & 1023; });
  }
};

/// The same steps as a plain loop, or as one that the device ends.
std::vector<int> after_steps(const runtime& rt, bool on_device, bool with_cub, index_t rows, index_t width) {
  constexpr int steps = 150;
  const buffer<int> x(rt, iota(rows * width));
  const buffer<int> sums(rt, 3);
  const buffer<index_t> offsets(rt, std::vector<index_t>{0, 5, 5, rows * width});
  const scalar<bool> done(rt);
  const auto step = [&] {
    for_each_team(rows, width, add_row_maximum{}, x.reshape(rows, width));
    segmented_reduce(x, segments::uniform(1, rows * width), 1, plus{}, sums.slice(0, 1));
    mix(x.slice(0, 3), sums, 0);
    for_each_team(rows, width, add_row_maximum{}, x.reshape(rows, width));
    if (!with_cub) return;
    segmented_reduce(x, segments::from_offsets(offsets), 0, plus{}, sums);
    inclusive_scan(x.slice(0, 100), x.slice(0, 100));
    sort(x.slice(0, 1000));
  };
  const gate held;  // So that whole windows are pending
  held.hold(x);
  if (on_device) repeat_until(done, steps, step);
  for (int k = 0; k < steps && !on_device; ++k) step();
  held.open();
  return x.to_vector();
}

void check_loops(target on, index_t rows, index_t width, bool with_cub) {
  // This replays however slow a busy GPU makes the steps.
  const runtime rt = make_runtime(on, {.lanes = 1, .shuffle = 1});
  const std::vector<int> expected = after_steps(make_runtime(on, {.replay = false}), false, with_cub, rows, width);
  for (const bool on_device : {false, true}) {
    SCOPED_TRACE(on_device ? "repeat_until" : "replay");
    EXPECT_NO_THROW(EXPECT_TRUE(after_steps(rt, on_device, with_cub, rows, width) == expected));
  }
  if (!uses_graphs()) return;
  EXPECT_EQ(rt.stats().host_driven_loops, 0);
  EXPECT_TRUE(on != target::cuda || with_cub || rt.stats().replays > 0);
}

BACKEND_TEST(algorithms_in_loops, with_teams_of_warps) { check_loops(on, 40, 30, false); }
BACKEND_TEST(algorithms_in_loops, with_stream_calls) { check_loops(on, 40, 30, true); }
GPU_TEST(algorithms_in_loops, with_clusters) { check_loops(on, 20, 60'000, false); }
GPU_TEST(algorithms_in_loops, with_clusters_and_stream_calls) { check_loops(on, 20, 60'000, true); }
GPU_TEST(algorithms_in_loops, with_a_cooperative_grid) { check_loops(on, 1, 2'000'000, false); }
GPU_TEST(algorithms_in_loops, with_a_cooperative_grid_and_stream_calls) { check_loops(on, 1, 2'000'000, true); }

BACKEND_TEST(algorithms_in_loops, report_bad_offsets_and_changing_initial_values) {
  const buffer<int> x(rt, iota(10));
  const buffer<int> sums(rt, 2);
  const buffer<index_t> offsets(rt, std::vector<index_t>{0, 1'000'000'000, 10});
  const scalar<bool> done(rt);
  const auto steps =
      repeat_until(done, 3, [&] { segmented_reduce(x, segments::from_offsets(offsets), 0, plus{}, sums); });
  EXPECT_TRUE(throws([&] { (void)steps.get(); }, {"offset at index 1"}));
  EXPECT_TRUE(throws([&] { sums.wait(); }, {"offset at index 1"}));

  int initial = 0;
  const scalar<int> total(rt);
  EXPECT_TRUE(throws([&] { repeat_until(done, 3, [&] { reduce(x, ++initial, plus{}, total); }); }, {"plain argument"}));
  EXPECT_TRUE(throws([&] { repeat_until(done, 3, [&] { exclusive_scan(x, ++initial, x); }); }, {"plain argument"}));
}

}  // namespace
}  // namespace sluice::test
