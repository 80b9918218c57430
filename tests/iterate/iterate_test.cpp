// iterate with no reach declared: swaps, step numbers, conditions and threads.
#include <algorithm>

#include "iterate/hints.hpp"
#include "support/gate.hpp"

namespace sluice::test {
namespace {

/// Reads far away, so that a missing barrier shows.
struct scramble {
  SLUICE_FN void operator()(index_t i, view<const int> in, int* out, index_t step) const {
    out[i] = mixed(in[i], in[(i * 7 + in.size() / 2) % in.size()], static_cast<int>(step));
  }
};

struct has_reached {
  SLUICE_FN bool operator()(index_t i, view<const int> x, int goal) const { return x[i] >= goal; }
};

struct count_up {
  SLUICE_FN void operator()(index_t i, view<const int> in, view<int> out, view<int> steps, int step) const {
    out[i] = in[i] + 1;
    steps[i] += step;
  }
};

struct three_arrays {
  three_arrays(const runtime& rt, index_t size) : a(rt, iota(size)), b(rt, iota(size, 5)), c(rt, iota(size, 9)) {}
  [[nodiscard]] std::array<std::vector<int>, 3> values() const { return {a.to_vector(), b.to_vector(), c.to_vector()}; }

  buffer<int> a, b, c;
};

BACKEND_TEST(iterate, gives_the_plain_loop_in_every_way) {
  for (const index_t size : {1, 33, 5000}) {
    for (const int steps : {0, 1, 2, 7, 100, 1001}) {
      if (size * steps > 1'000'000 && on != target::cuda) continue;
      three_arrays plain(rt, size);
      for (int step = 0; step < steps; ++step) {
        for_each(size, scramble{}, plain.a, plain.b, step);
        std::swap(plain.a, plain.b);
        for_each(size / 2, scramble{}, plain.a.slice(size - size / 2, size / 2), plain.c.slice(0, size / 2), step);
        std::swap(plain.b, plain.c);
      }
      for (const way how : general_ways(on)) {
        const hinted scope(how);
        const three_arrays x(rt, size);
        iterate(steps, stage(size, scramble{}, x.a, x.b, current_step), swap_stage(x.a, x.b),
                stage(size / 2, scramble{}, x.a.slice(size - size / 2, size / 2), x.c.slice(0, size / 2), current_step),
                swap_stage(x.b, x.c));
        EXPECT_TRUE(x.values() == plain.values())
            << size << " items, " << steps << " steps, way " << static_cast<int>(how);
        EXPECT_EQ(last_way(), steps == 0 ? way::best : how);
      }
    }
  }
  if (uses_graphs()) EXPECT_EQ(rt.stats().host_driven_loops, 0);
}

GPU_TEST(iterate, can_be_driven_from_the_host) {
  const runtime own = make_runtime(on, {.replay = false});
  const three_arrays x(own, 100);
  const auto count = iterate(1003, stage(100, count_up{}, x.a, x.b, x.c, 0), swap_stage(x.a, x.b),
                             until(200, 100, has_reached{}, x.a, 2000));
  EXPECT_EQ(count.get(), 1003);
  EXPECT_EQ(x.a.to_vector(), iota(100, 1003));
  EXPECT_EQ(own.stats().graphs_built, 0);
}

GATED_TEST(iterate, returns_at_once_as_a_few_tasks) {
  const gate held(on);
  const three_arrays x(rt, 10);
  held.hold(x.a);
  const index_t before = rt.stats().tasks;
  constexpr int steps = 1 << 15;
  iterate(steps, stage(10, count_up{}, x.a, x.b, x.c, current_step), swap_stage(x.a, x.b));
  EXPECT_LE(rt.stats().tasks - before, 6);
  EXPECT_TRUE(held.is_shut());
  held.open();
  EXPECT_EQ(x.a.to_vector(), iota(10, steps));
  EXPECT_EQ(x.c.to_vector(), iota(10, 9 + steps / 2 * (steps - 1)));
}

BACKEND_TEST(iterate, stops_at_the_first_test_that_holds) {
  struct example {
    int every, goal, most, taken;
  };
  std::vector<way> ways = general_ways(on);
  ways.push_back(way::tiles);
  for (const way how : ways) {
    for (const auto& [every, goal, most, taken] : std::vector<example>{{1, 5, 100, 5},
                                                                       {3, 10, 100, 12},
                                                                       {7, 500, 20, 20},
                                                                       {7, 14, 20, 14},
                                                                       {50, 1, 20, 20},
                                                                       {4, 0, 0, 0},
                                                                       {201, 300, 1000, 402}}) {
      SCOPED_TRACE(testing::Message() << "way " << static_cast<int>(how) << ", every " << every << ", goal " << goal);
      const hinted scope({.wanted = how, .depth = 2, .core = {1, 16}});
      const three_arrays x(rt, 100);
      const scalar<index_t> count = iterate(most, stage(100, count_up{}, x.a, x.b, x.c, current_step).reach(0),
                                            swap_stage(x.a, x.b), until(every, 100, has_reached{}, x.a, goal));
      EXPECT_EQ(count.get(), taken);
      EXPECT_EQ(x.a.to_vector(), iota(100, taken));
      EXPECT_EQ(x.c.to_vector(), iota(100, 9 + taken * (taken - 1) / 2));
    }
  }
  if (uses_graphs()) EXPECT_EQ(rt.stats().host_driven_loops, 0);
}

BACKEND_TEST(iterate, works_on_borrows_and_inside_repeat_until) {
  for (const way how : {way::launches, way::best, way::tiles}) {
    const hinted scope({.wanted = how, .depth = how == way::tiles ? 3 : 0, .core = {1, 20}});
    std::vector<int> memory = iota(100);
    const auto a = borrow(rt, memory);
    const three_arrays x(rt, 100);
    const scalar<bool> done(rt);
    const auto step = stage(100, count_up{}, a, x.b, x.c, current_step).reach(0);
    const auto rounds = repeat_until(done, 100, [&] {
      iterate(301, step, swap_stage(a, x.b));
      test_reached(a, 900, done);
    });
    iterate(5, step, swap_stage(a, x.b));
    a.wait();
    EXPECT_EQ(rounds.get(), 3);
    EXPECT_EQ(memory, iota(100, 908));
  }
}

/// Keeps many values alive at once.
struct heavy {
  SLUICE_FN void operator()(index_t i, view<const int> in, view<int> out) const {
    constexpr int count = 70;
    int held[count];
    for (int k = 0; k < count; ++k) held[k] = mixed(in[i], k, k == 0 ? in[in.size() - 1 - i] : held[k - 1]);
    int total = 0;
    for (int k = 0; k < count; ++k) total = mixed(total, held[count - 1 - k] ^ held[k], 1);
    out[i] = total;
  }
};

BACKEND_TEST(iterate, lets_two_threads_run_register_heavy_loops) {
  for (const index_t size : {index_t{1}, index_t{33}, index_t{on == target::cuda ? 10'000'019 : 2003}}) {
    on_threads(2, [&](int thread) {
      const int steps = 41 + thread;
      const hinted scope(on == target::cuda ? way::grid : way::best);
      const three_arrays x(rt, size);
      three_arrays plain(rt, size);
      iterate(steps, stage(size, heavy{}, x.a, x.b), swap_stage(x.a, x.b));
      for (int step = 0; step < steps; ++step, std::swap(plain.a, plain.b)) for_each(size, heavy{}, plain.a, plain.b);
      EXPECT_TRUE(x.values() == plain.values()) << size;
    });
  }
}

GPU_TEST(iterate, gives_other_tasks_their_turn) {
  constexpr index_t size = 1 << 21;
  const three_arrays x(rt, size);
  const buffer<int> other(rt, size);
  const scalar<bool> never(rt);
  add(other, 1);
  rt.wait();
  iterate(30'000, stage(size, count_up{}, x.a, x.b, x.c, 0), swap_stage(x.a, x.b));
  EXPECT_EQ(last_way() == way::grid, gpu_traits().has_cooperative_launch);
  const scalar<std::int64_t> last = total_of(rt, x.a.slice(0, 1));
  for (int k = 0; k < 5; ++k) add(other, 1), other.wait();
  EXPECT_FALSE(last.ready());
  EXPECT_EQ(last.get(), 30'000);
}

BACKEND_TEST(iterate, refuses_bad_input) {
  const three_arrays x(rt, 10);
  const auto step = stage(10, count_up{}, x.a, x.b, x.c, 0);
  EXPECT_TRUE(throws([&] { iterate(-1, step); }, {"iterate at", __FILE__, "-1"}));
  EXPECT_TRUE(throws([&] { (void)step.reach(-2); }, {"reach at", "-2"}));
  EXPECT_TRUE(throws([&] { (void)swap_stage(x.a, x.b.slice(0, 4)); }, {"swap_stage at", "10", "4"}));
  EXPECT_TRUE(throws([&] { (void)until(0, 10, has_reached{}, x.a, 1); }, {"until at", "every 0"}));
  EXPECT_TRUE(throws([&] { iterate(1, step, swap_stage(x.a.slice(0, 5), x.b.slice(0, 5))); }, {"only partly"}));
  const buffer<int> foreign(make_runtime(target::cpu), 10);
  EXPECT_TRUE(throws([&] { iterate(1, step, swap_stage(x.a, foreign)); }, {"another runtime"}));
  iterate(3, swap_stage(x.a, x.b), swap_stage(x.c, x.c), stage(0, count_up{}, x.a, x.b, x.c, 0));
  EXPECT_TRUE((x.values() == std::array{iota(10, 5), iota(10), iota(10, 9)}));
}

}  // namespace
}  // namespace sluice::test
