#include <atomic>
#include <latch>
#include <numeric>
#include <thread>

#include "support/gate.hpp"

namespace sluice::test {
namespace {

using ints = std::vector<int>;

void negate(std::span<int> values) {
  for (int& each : values) each = -each;
}

BACKEND_TEST(on_host, reads_and_writes_data_of_any_size) {
  for (const index_t size : {0, 9, 500'009}) {
    const buffer<int> x(rt, iota(size));
    const scalar<std::int64_t> total(rt, 1);
    add(x, 1);
    on_host(negate, x);
    on_host([](view<const int> v, std::int64_t& sum) { sum = std::accumulate(v.begin(), v.end(), sum); }, x, total);
    EXPECT_EQ(total.get(), 1 - size * (size + 1) / 2);
    EXPECT_EQ(total_of(rt, x).get(), -size * (size + 1) / 2);
  }
}

BACKEND_TEST(on_host, sees_overlapping_arguments_as_one_memory) {
  const buffer<int> x(rt, iota(200));
  on_host(
      [](std::span<int> a, std::span<int> b, std::span<const int> c) {
        a[50] = 1000;
        b[1] = b[0] + 1;
        a[0] = c[0] + 1;
      },
      x.slice(70, 60), x.slice(120, 30), x.slice(121, 79));
  const ints got = x.to_vector();
  EXPECT_EQ((ints{got[120], got[121], got[70], got[71]}), (ints{1000, 1001, 1002, 71}));
}

BACKEND_TEST(on_host, owns_its_function_and_arguments_until_it_has_ended) {
  const scalar<std::size_t> length(rt);
  auto watched = std::make_shared<int>(4);
  const std::weak_ptr<int> watcher = watched;
  on_host(
      [kept = std::move(watched)](std::size_t& out, std::string_view text, std::unique_ptr<int> extra) mutable {
        out = text.size() + static_cast<std::size_t>(*kept + *extra);
      },
      length, std::string(100, 'x'), std::make_unique<int>(20));
  on_host([](auto& out, auto more) { out += more; }, length, std::size_t{1});
  EXPECT_EQ(length.get(), 125);
  rt.wait();
  EXPECT_TRUE(watcher.expired());
}

BACKEND_TEST(on_host, is_atomic_against_other_threads) {
  const buffer<int> x(rt, 10);
  on_threads(4, [&](int thread) {
    for (int i = 0; i < 100; ++i) {
      thread % 2 == 0 ? add(x, 1) : on_host([](int* values) { ++values[0]; }, x);
    }
  });
  EXPECT_EQ(x.to_vector()[0], 400);
}

BACKEND_TEST(on_host, never_waits_behind_blocked_ones) {
  constexpr int tasks = 100;
  std::latch all_started(tasks);
  for (int i = 0; i < tasks; ++i) on_host([&] { all_started.arrive_and_wait(); }, also(token(rt)));
  rt.wait();
  EXPECT_GE(rt.stats().host_threads, tasks);
}

BACKEND_TEST(on_host, may_submit_and_wait_for_unrelated_work) {
  const scalar<int> result(rt);
  on_host(
      [&rt](int& out) {
        ints memory = iota(10);
        add(borrow(rt, memory).slice(0, 10), 1);
        out = static_cast<int>(total_of(rt, buffer<int>(rt, memory)).get());
      },
      result);
  EXPECT_EQ(result.get(), 55);
}

BACKEND_TEST(on_host, gets_an_error_for_a_wait_that_could_never_end) {
  ints memory(4);
  const auto lent = borrow(rt, memory);
  const buffer<int> x(rt, 4);
  const buffer<int> later(rt, 4);
  on_host(
      [&](std::span<int> values) {
        assign_plus(later, x, 1);
        assign_plus(lent, x, 2);
        EXPECT_TRUE(throws([&] { x.wait(); }, {"wait", "never end"}));
        EXPECT_TRUE(throws([&] { (void)later.to_vector(); }, {"to_vector", "never end", "on_host"}));
        EXPECT_TRUE(throws([&] { lent.wait(); }, {"never end"}));
        EXPECT_TRUE(throws([&] { rt.wait(); }, {"runtime::wait", "never end"}));
        values[0] = 5;
      },
      x);
  x.wait();
  lent.wait();
  EXPECT_EQ(later.to_vector(), (ints{6, 1, 1, 1}));
  EXPECT_EQ(memory, (ints{7, 2, 2, 2}));
}

BACKEND_TEST(on_host, breaks_a_cycle_of_two_waiting_tasks) {
  const std::array<token, 2> held{token(rt), token(rt)};
  std::latch both_run(2);
  std::atomic<int> refused = 0;
  for (const std::size_t mine : {0U, 1U}) {
    on_host(
        [&, mine] {
          both_run.arrive_and_wait();
          refused += throws([&] { held.at(1 - mine).wait(); }, {"never end"}) ? 1 : 0;
        },
        also(held.at(mine)));
  }
  rt.wait();
  EXPECT_EQ(refused, 1);
}

BACKEND_TEST(on_host, keeps_tasks_off_a_borrow_whose_end_could_not_wait) {
  const error_log log(rt);
  const buffer<int> x(rt, 4);
  ints memory(4);
  int seen_at_end = 0;
  on_host(
      [&] {
        {
          const auto lent = borrow(rt, memory);
          std::latch started(1);
          on_host(
              [&](std::span<int> values) {
                started.count_down();
                std::this_thread::sleep_for(std::chrono::milliseconds(20));
                values[0] = 9;
              },
              lent);
          assign_plus(lent, x, 1);
          started.wait();
        }
        seen_at_end = memory[0];
      },
      also(x));
  x.wait();
  rt.wait();
  EXPECT_EQ(seen_at_end, 9);
  EXPECT_EQ(memory, (ints{9, 0, 0, 0}));
  ASSERT_EQ(log.texts().size(), 1);
  EXPECT_NE(log.texts()[0].find("never end"), std::string::npos);
}

BACKEND_TEST(on_host, passes_a_flood_of_other_host_tasks) {
  constexpr int flood = 5000;
  std::atomic<int> ended = 0;
  std::atomic<bool> is_slow = true;
  for (int i = 0; i < flood; ++i) {
    on_host(
        [&] {
          if (is_slow) std::this_thread::sleep_for(std::chrono::microseconds(500));
          ++ended;
        },
        also(token(rt)));
  }
  const int before = ended;
  const scalar<int> ahead_of_it(rt);
  on_host([&](int& count) { count = ended - before; }, ahead_of_it);
  EXPECT_LT(ahead_of_it.get(), std::max(flood - before, 1000) / 2);
  is_slow = false;
  rt.wait();
}

void count_down(const runtime& rt, int& left) {
  if (--left > 0) on_host([&] { count_down(rt, left); }, also(token(rt)));
}

BACKEND_TEST(on_host, has_its_own_tasks_awaited_by_the_runtime) {
  int left = 100;
  count_down(rt, left);
  rt.wait();
  EXPECT_EQ(left, 0);
}

BACKEND_TEST(on_host, is_throttled_but_never_by_itself) {
  const runtime small = make_runtime(on, {.pending_limit = 100});
  const buffer<int> x(small, 1);
  const buffer<int> own(small, 1);
  on_host(
      [&] {
        for (int i = 0; i < 40'000; ++i) add(x, 1);
        EXPECT_LT(small.stats().pending_tasks, 20'000);
        for (int i = 0; i < 300; ++i) {
          add(own, 1);
          (void)small.stats();
        }
      },
      also(own));
  small.wait();
  EXPECT_EQ(x.to_vector()[0] + own.to_vector()[0], 40'300);
}

BACKEND_TEST(on_host, has_a_closure_that_may_block_as_it_is_destroyed) {
  const token both(rt);
  const gate held;
  on_host(held.passage(), also(both));
  std::latch second_is_gone(1);
  on_host([first = std::shared_ptr<void>(nullptr, [&](void*) { second_is_gone.wait(); })] {}, also(reads(both)));
  on_host([second = std::shared_ptr<void>(nullptr, [&](void*) { second_is_gone.count_down(); })] {}, also(reads(both)));
  held.open();
  rt.wait();
  EXPECT_TRUE(second_is_gone.try_wait());
}

}  // namespace
}  // namespace sluice::test
