#include <atomic>
#include <latch>
#include <numeric>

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
  on_host([&] { assign_plus(borrow(rt, memory).slice(0, 4), x, 1); }, also(x));
  x.wait();
  rt.wait();
  EXPECT_EQ(memory, ints(4));
  ASSERT_EQ(log.texts().size(), 1);
  EXPECT_NE(log.texts()[0].find("never end"), std::string::npos);
}

}  // namespace
}  // namespace sluice::test
