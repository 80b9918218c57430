// Copies between runtimes.
#include <sluice/loop/repeat_until.hpp>
#include <thread>

#include "support/gate.hpp"
#include "support/spilling.hpp"

namespace sluice::test {
namespace {

/// One like the test's own, one on the CPU, and one that spills.
std::array<runtime, 3> partners(target on) {
  return {make_runtime(on), make_runtime(target::cpu), spilling_runtime(on)};
}

GATED_TEST(across, returns_at_once_and_is_ordered_on_both_sides) {
  for (const runtime& other : partners(on)) {
    for (const index_t size : {5, 100'000}) {
      const buffer<int> x(rt, iota(size));
      const buffer<int> y(other, iota(size, 50));
      const buffer<int> before(other, size);
      const gate first(on);
      const gate second;
      first.hold(x);
      add(x, 1);
      second.hold(y);
      assign_plus(before, y, 0);
      copy(x, y);
      add(x, 100);
      add(y, 1);
      copy(y, x.slice(0, size));
      EXPECT_TRUE(first.is_shut() && second.is_shut());
      (size == 5 ? first : second).open();
      (size == 5 ? second : first).open();
      EXPECT_TRUE(x.to_vector() == iota(size, 2));
      EXPECT_TRUE(before.to_vector() == iota(size, 50));
    }
  }
}

BACKEND_TEST(across, takes_blocks_borrows_and_scalars) {
  for (const runtime& other : partners(on)) {
    const buffer<int, 2> x = buffer<int>(rt, iota(12)).reshape(3, 4);
    std::vector<int> memory(12, -1);
    {
      const auto y = borrow(other, memory);
      add(y, 0);
      copy(x.block({0, 3}, {1, 3}), y.reshape(2, 6).block({0, 2}, {2, 5}));
      copy(x.block({2, 3}, {3, 4}), y.slice(0, 1));
      add(y.slice(2, 2), 20);
      copy(y.slice(0, 4), x.slice(1, 1));
    }
    EXPECT_EQ(memory, (std::vector{11, -1, 21, 22, 5, -1, -1, -1, 6, 9, 10, -1}));
    EXPECT_EQ(x.slice(1, 1).to_vector(), (std::vector{11, -1, 21, 22}));
    const scalar<int> theirs(other, 0);
    copy(scalar<int>(rt, 7), theirs);
    EXPECT_EQ(theirs.get(), 7);
  }
}

BACKEND_TEST(across, moves_more_than_either_device_holds) {
  const buffer<int> x(spilling_runtime(on), iota(sixteenths(on, 40)));
  const buffer<int> y(spilling_runtime(on), x.size(), no_init);
  add(x.slice(9, 1), 0);
  copy(x, y);
  EXPECT_TRUE(y.to_vector() == iota(x.size()));
}

BACKEND_TEST(across, passes_a_failure_on) {
  for (const runtime& other : partners(on)) {
    const buffer<int> x(rt, 8);
    const buffer<int> y(other, 8);
    on_host([] { throw std::runtime_error("no luck"); }, also(x.slice(0, 1)));
    copy(x, y);
    add(y, 1);
    EXPECT_TRUE(throws([&] { y.wait(); }, {"copy", "on_host", "no luck"}));
    EXPECT_TRUE(throws([&] { x.wait(); }, {"no luck"}));
    copy(x.slice(4, 4), y.slice(0, 4));
    EXPECT_EQ(y.slice(0, 4).to_vector(), std::vector<int>(4));
  }
}

BACKEND_TEST(across, is_no_change_to_a_borrow_in_the_eyes_of_checks) {
  const runtime checked = make_runtime(on, {.check = true});
  const error_log log(checked);
  const buffer<int> x(rt, iota(4, 1));
  std::vector<int> memory(4);
  {
    const auto y = borrow(checked, memory);
    const gate held;
    held.hold(x);
    copy(x, y);
    static_cast<void>(checked.stats());  // Its half is then the first to be ready
    held.open();
  }
  EXPECT_EQ(memory, iota(4, 1));
  EXPECT_TRUE(log.texts().empty());
}

BACKEND_TEST(across, refuses_bad_calls) {
  const runtime other = make_runtime(target::cpu);
  const buffer<int> x(rt, 4);
  const buffer<int> y(other, 4);
  EXPECT_TRUE(throws([&] { copy(x, y.slice(0, 3)); }, {"4", "3"}));
  const scalar<bool> done(rt);
  EXPECT_TRUE(throws([&] { repeat_until(done, 2, [&] { copy(x, y); }); }, {"another runtime"}));
  std::vector<int> memory(4);
  buffer<int> expired;
  {
    const auto lent = borrow(other, memory);
    expired = lent;
  }
  EXPECT_TRUE(throws([&] { copy(x, expired); }, {"expired"}));
}

BACKEND_TEST(across, outlives_the_handles_of_its_source) {
  const buffer<int> y(rt, 6);
  const gate held;
  held.hold(y);
  copy(buffer<int>(make_runtime(on), iota(6)), y);
  held.open();
  EXPECT_EQ(y.to_vector(), iota(6));
}

BACKEND_TEST(across, goes_both_ways_from_many_threads) {
  const runtime other = make_runtime(target::cpu);
  const buffer<int> x(rt, std::vector{3, 3});
  const buffer<int> y(other, std::vector{3, 3});
  on_threads(4, [&](int thread) {
    for (int k = 0; k < 300; ++k) thread % 2 == 0 ? copy(x, y) : copy(y, x);
  });
  EXPECT_EQ(x.to_vector(), y.to_vector());
}

BACKEND_TEST(across, lets_a_task_wait_for_a_long_exchange) {
  const runtime other = make_runtime(target::cpu);
  const buffer<int> x(rt, 4);
  const buffer<int> y(other, 4);
  constexpr int rounds = 3000;
  const gate held;
  held.hold(x);
  for (int k = 0; k < rounds; ++k) add(x, 1), copy(x, y), add(y, 1), copy(y, x);
  const token turn(other);
  on_host([&] { EXPECT_EQ(x.to_vector()[0], 2 * rounds); }, turn);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  held.open();
  other.wait();
}

BACKEND_TEST(across, fails_a_late_copy_that_needs_the_task_which_drains_it) {
  const runtime other = make_runtime(on);
  const error_log quiet(rt);
  const buffer<int> x(other, 4);
  const buffer<int> y(rt, 4);
  const token turn(rt);
  const gate held;
  std::atomic<bool> has_thrown = false;
  on_host([&, pass = held.passage()] { pass(), copy(x, y); }, turn);
  on_host([&] { has_thrown = static_cast<bool>(throws([&] { rt.wait(); }, {"could never end"})); }, also(x));
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  held.open();
  x.wait();
  EXPECT_TRUE(has_thrown);
  static_cast<void>(throws([&] { rt.wait(); }, {}));
}

BACKEND_TEST(across, fails_where_a_task_waits_for_a_copy_that_needs_it) {
  const runtime other = make_runtime(on);
  const error_log quiet(other);
  for (const auto& [drains, returns] : {std::pair{false, false}, {true, false}, {false, true}}) {
    const buffer<int> back(rt, 4);
    const buffer<int> x(rt, 4);
    const buffer<int> y(other, 4);
    const gate held;
    std::atomic<bool> has_thrown = false;
    on_host(
        [&, pass = held.passage(), all = drains, awaited = returns ? back : y] {
          pass();
          has_thrown = static_cast<bool>(throws([&] { all ? other.wait() : awaited.wait(); }, {"could never end"}));
        },
        also(x));
    copy(x, y);
    if (returns) copy(y, back);
    held.open();
    x.wait();
    EXPECT_TRUE(has_thrown);
    static_cast<void>(throws([&] { other.wait(); }, {}));
  }
}

}  // namespace
}  // namespace sluice::test
