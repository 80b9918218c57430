// Plain loops: the results of replay, and that it happens.
#include <algorithm>
#include <numeric>

#include "api/start.hpp"
#include "backends/cuda/graphs/graph_cache.hpp"
#include "support/gate.hpp"

namespace sluice::test {
namespace {

/// On the CPU a loaded machine makes any step look too long for a replay. With a seed, times do not count.
runtime replaying_runtime(target on, const runtime& usual) {
  return on == target::cuda ? usual : make_runtime(on, {.lanes = 4, .shuffle = 1});
}

/// Submits `loop` behind a gate on `x`, so that all of it is pending. Returns the share that was replayed.
double replayed_share(const runtime& rt, const buffer<int>& x, const std::function<void()>& loop) {
  rt.wait();
  const runtime_stats before = rt.stats();
  const gate held;
  held.hold(x);
  loop();
  static_cast<void>(rt.stats());  // The dispatcher answers once it has seen every task
  held.open();
  rt.wait();
  const runtime_stats after = rt.stats();
  return static_cast<double>(after.replayed_tasks - before.replayed_tasks) /
         static_cast<double>(after.tasks - before.tasks);
}

std::vector<int> all_of(index_t count, int value) { return std::vector(static_cast<std::size_t>(count), value); }

BACKEND_TEST(replay, takes_fresh_arguments_and_captures) {
  const runtime own = replaying_runtime(on, rt);
  const buffer<int> x(own, 100);
  EXPECT_GT(replayed_share(own, x,
                           [&] {
                             for (int step = 0; step < 10'000; ++step) add(x, step);
                           }),
            0.5);
  EXPECT_EQ(x.to_vector(), all_of(100, 49'995'000));
  EXPECT_GT(replayed_share(own, x,
                           [&] {
                             fill(x, 0);
                             for (int step = 0; step < 10'000; ++step) assign_plus(x, x, step);
                           }),
            0.5);
  EXPECT_EQ(x.to_vector(), all_of(100, 49'995'000));
}

BACKEND_TEST(replay, follows_a_slot_that_moves_through_a_cache) {
  constexpr index_t steps = 2000;
  const runtime own = replaying_runtime(on, rt);
  const buffer<int> cache(own, steps);
  const scalar<std::int64_t> total(own);
  EXPECT_GT(replayed_share(own, cache,
                           [&] {
                             for (index_t t = 0; t < steps; ++t) {
                               add(cache.slice(t, 1), 1);
                               add_up(cache, total);
                             }
                           }),
            0.5);
  EXPECT_EQ(total.get(), steps * (steps + 1) / 2);
}

BACKEND_TEST(replay, takes_sizes_that_grow_shrink_and_jump) {
  constexpr index_t steps = 2400;
  constexpr index_t most = 50'000;
  // Each task follows many others, which random lanes would scatter.
  const runtime own = on == target::cuda ? rt : make_runtime(on, {.lanes = 1, .shuffle = 1});
  const auto sizes = std::to_array<std::function<index_t(index_t)>>({
      [](index_t step) { return 1 + 20 * step; },
      [](index_t step) { return most - 20 * step; },
      [](index_t step) { return 1 + step * step * 7919 % most; },
  });
  for (const auto& size_at : sizes) {
    SCOPED_TRACE(testing::Message() << "the second size is " << size_at(1));
    const buffer<int> x(own, most);
    EXPECT_GT(replayed_share(own, x,
                             [&] {
                               for (index_t step = 0; step < steps; ++step) add(x.slice(0, size_at(step)), 1);
                             }),
              0.5);
    std::vector<int> expected(most);
    for (index_t step = 0; step < steps; ++step) ++expected[static_cast<std::size_t>(size_at(step) - 1)];
    std::partial_sum(expected.rbegin(), expected.rend(), expected.rbegin());
    EXPECT_TRUE(x.to_vector() == expected);
  }
}

BACKEND_TEST(replay, loses_no_swap_and_runs_no_step_twice) {
  const runtime own = replaying_runtime(on, rt);
  for (const index_t size : {1, 70'000, 1'200'000}) {
    for (const int steps : {0, 1, 2, 7, 1001}) {
      if (size * steps > 100'000'000 && on != target::cuda) continue;
      buffer<int> current(own, size);
      buffer<int> next(own, size);
      for (int step = 0; step < steps; ++step, std::swap(current, next)) assign_plus(next, current, 1);
      EXPECT_TRUE(current.to_vector() == all_of(size, steps)) << size << " items, " << steps << " steps";
    }
  }
}

BACKEND_TEST(replay, joins_branches_with_temporaries_in_flat_memory) {
  const runtime own = replaying_runtime(on, rt);
  const buffer<int> x(own, 200);
  const auto step = [&] {
    for (const index_t half : {0, 100}) {
      const buffer<int> temporary(own, 100, no_init);
      assign_plus(temporary, x.slice(half, 100), 1);
      copy(temporary, x.slice(half, 100));
    }
    add(x, 2);
  };
  const auto loop = [&] {
    for (int k = 0; k < 1000; ++k) step();
  };
  EXPECT_GT(replayed_share(own, x, loop), 0.8);
  const index_t reserved = own.stats().reserved_bytes;
  EXPECT_GT(replayed_share(own, x, loop), 0.8);
  EXPECT_EQ(own.stats().reserved_bytes, reserved);
  EXPECT_EQ(x.to_vector(), all_of(200, 6000));
}

BACKEND_TEST(replay, goes_on_around_output_host_tasks_and_inner_loops) {
  const runtime own = replaying_runtime(on, rt);
  std::array<buffer<int>, 3> ring{buffer<int>(own, 64), buffer<int>(own, 64), buffer<int>(own, 64)};
  const buffer<int> other(own, 32);
  std::vector<int> seen;
  const token order(own);
  struct outer_loop {
    int inner;
    int output_every;
    bool outputs_fills;
    double least_share;
  };
  const auto loop = [&](const outer_loop& each) {
    on_host([] {}, also(ring[0]), also(other));  // So that the gate holds the fills too
    const buffer<int> also_output = other.slice(0, each.outputs_fills ? other.size() : 0);
    for (int step = 1; step <= 6000 / each.inner; ++step) {
      for (int k = 0; k < each.inner; ++k, std::ranges::rotate(ring, ring.begin() + 1))
        assign_plus(ring[1], ring[0], 1);
      fill(other, step);
      if (step % each.output_every != 0) continue;
      on_host([&](std::span<const int> values) { seen.push_back(values[0]); }, ring[0], order,
              also(reads(also_output)));
    }
  };
  int reached = 0;
  // Fills that need not wait for the output may run ahead one by one. Only in the second case are they a third of all.
  for (const outer_loop& each : {outer_loop{20, 1, false, 0.6},
                                 {2, 50, false, 0.5},
                                 {300, 1000, false, 0.6},
                                 {15, 7, false, 0.6},
                                 {2, 50, true, 0.6}}) {
    const int inner = each.inner;
    const int every = each.output_every;
    SCOPED_TRACE(testing::Message() << inner << " inner steps, output every " << every);
    seen.clear();
    EXPECT_GT(replayed_share(own, ring[0], [&] { loop(each); }), each.least_share);
    ASSERT_EQ(std::ssize(seen), 6000 / inner / every);
    for (int k = 0; k < std::ssize(seen); ++k)
      EXPECT_EQ(seen[static_cast<std::size_t>(k)], reached + (k + 1) * inner * every);
    reached += 6000;
    EXPECT_EQ(ring[0].to_vector(), all_of(64, reached));
  }
}

BACKEND_TEST(replay, serves_several_threads_and_a_wait_in_each_step) {
  const runtime own = replaying_runtime(on, rt);
  on_threads(3, [&](int thread) {
    const buffer<int> x(own, 10 + thread);
    const gate held;
    if (thread != 0) held.hold(x);  // A device that keeps up with a thread has no need of a replay
    for (int step = 1; step <= 200; ++step) {
      for (int k = 0; k < 30; ++k) add(x, 1);
      ASSERT_TRUE(thread != 0 || x.to_vector()[0] == 30 * step);
    }
    held.open();
    EXPECT_EQ(x.to_vector()[0], 6000);
  });
  EXPECT_GT(own.stats().replayed_tasks, 0);
}

BACKEND_TEST(replay, leaves_out_the_tasks_that_need_spoiled_data) {
  const runtime own = replaying_runtime(on, rt);
  const buffer<int> both(own, 20);
  const buffer<int> bad = both.slice(0, 10);
  const buffer<int> good = both.slice(10, 10);
  on_host([](std::span<int>) { throw std::runtime_error("planned"); }, bad);
  EXPECT_TRUE(throws([&] { bad.wait(); }, {"planned"}));
  EXPECT_GT(replayed_share(own, good,
                           [&] {
                             for (int step = 0; step < 1000; ++step) {
                               add(good, 1);
                               mix(bad, good, 1);
                             }
                           }),
            0);
  EXPECT_EQ(good.to_vector(), all_of(10, 1000));
  EXPECT_TRUE(throws([&] { (void)bad.to_vector(); }, {"planned"}));
}

void run_more_shapes_than_are_kept(const runtime& own) {
  const buffer<int> x(own, 1000);
  constexpr int shapes = 700;
  constexpr int tasks = 10 * 12;
  for (int shape = 0; shape < shapes; ++shape) {
    for (int k = 0; k < tasks; ++k) {
      (shape >> (k % 10)) % 2 == 0 ? add(x, 1) : assign_plus(x, x, 1);
      if (k % 10 == 9) on_host([] {}, also(x));
    }
  }
  EXPECT_EQ(x.to_vector()[0], shapes * tasks);
  EXPECT_GT(own.stats().replays, 128);
}

SLUICE_TEST_ON(replay, goes_on_through_more_shapes_than_are_kept, target::cpu, target::staged) {
  run_more_shapes_than_are_kept(replaying_runtime(on, rt));
}

GPU_TEST(replay, keeps_a_bounded_number_of_graphs) {
  run_more_shapes_than_are_kept(rt);
  EXPECT_GT(rt.stats().graphs_built, 128);
  EXPECT_EQ(rt.stats().cached_graphs, 128);
}

TEST(graph_cache, drops_the_least_recently_used_when_it_is_full) {
  detail::cuda::graph_cache<int> cache(2);
  for (const int lane : {0, 1}) cache.put({.shape = 5, .lane = lane}, std::make_unique<int>(lane));
  cache.put({.shape = 5, .lane = 0}, cache.take({.shape = 5, .lane = 0}));
  cache.put({.shape = 6, .lane = 0}, std::make_unique<int>(2));
  EXPECT_EQ(cache.size(), 2);
  EXPECT_EQ(cache.take({.shape = 5, .lane = 1}), nullptr);
  const std::unique_ptr<int> kept = cache.take({.shape = 5, .lane = 0});
  EXPECT_TRUE(kept && *kept == 0);
}

}  // namespace
}  // namespace sluice::test
