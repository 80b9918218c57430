#include <optional>

#include "support/gate.hpp"

namespace sluice::test {
namespace {

using ints = std::vector<int>;

BACKEND_TEST(borrow, is_the_callers_between_a_wait_and_the_next_task) {
  for (const index_t size : {0, 5, 65'536, 400'003}) {
    ints memory = iota(size);
    {
      const auto x = borrow(rt, memory);
      add(x, 1);
      x.wait();
      EXPECT_EQ(memory, iota(size, 1));
      for (int& each : memory) each += 10;
      add(x, 100);
      EXPECT_EQ(x.to_vector(), iota(size, 111));
      add(x, 1000);
    }
    EXPECT_EQ(memory, iota(size, 1111));
  }
}

BACKEND_TEST(borrow, of_const_memory_is_read_anew_after_a_wait) {
  ints memory(10, 1);
  const borrowed<const int> x = borrow(rt, std::as_const(memory));
  const auto again = borrow(rt, std::as_const(memory).data() + 5, 5);
  EXPECT_EQ(total_of(rt, x).get(), 10);
  x.wait();
  memory[0] = 91;
  EXPECT_EQ(total_of(rt, x).get(), 100);
}

BACKEND_TEST(borrow, gives_host_tasks_the_memory_itself) {
  ints memory(100);
  const auto x = borrow(rt, memory);
  add(x.slice(10, 20), 1);
  on_host([&memory](std::span<int> values) { values[15] += values.data() == memory.data() ? 1 : 100; }, x);
  add(x.slice(15, 50), 1);
  x.wait();
  EXPECT_EQ((ints{memory[9], memory[10], memory[15], memory[16], memory[64], memory[65]}), (ints{0, 1, 3, 2, 1, 0}));
}

GATED_TEST(borrow, hands_back_one_slice_while_another_is_busy) {
  ints memory(100);
  const auto x = borrow(rt, memory);
  const gate held(on);
  held.hold(x.slice(0, 50));
  add(x.slice(50, 50), 2);
  x.slice(50, 50).wait();
  EXPECT_EQ(memory[99], 2);
  EXPECT_TRUE(held.is_shut());
}

BACKEND_TEST(borrow, expires_its_slices) {
  ints memory(10);
  std::optional x = borrow(rt, memory);
  const buffer<int> part = x->slice(2, 3);
  auto moved = std::make_unique<borrowed<int>>(std::move(*x));
  x.reset();
  add(part, 1);
  moved.reset();
  EXPECT_EQ(memory[2], 1);
  EXPECT_TRUE(throws([&] { add(part, 1); }, {"for_each", "expired", "40 bytes"}));
  EXPECT_TRUE(throws([&] { fill(part, 1); }, {"fill", "expired"}));
  EXPECT_TRUE(throws([&] { (void)part.clone(); }, {"clone", "expired"}));
  EXPECT_TRUE(throws([&] { (void)part.to_vector(); }, {"to_vector", "expired"}));
  EXPECT_TRUE(throws([&] { part.wait(); }, {"wait", "expired"}));
  EXPECT_TRUE(throws([&] { on_host([](std::span<int>) {}, part); }, {"on_host", "expired"}));
}

BACKEND_TEST(borrow, may_not_overlap_a_writable_one) {
  ints memory(100);
  const int* read_only = memory.data();
  {
    const auto x = borrow(rt, memory.data() + 10, 10);
    EXPECT_TRUE(throws([&] { (void)borrow(rt, memory.data() + 19, 5); }, {"borrow", "20 bytes", "overlap"}));
    EXPECT_TRUE(throws([&] { (void)borrow(make_runtime(on), read_only, 100); }, {"overlap"}));
    const auto next = borrow(rt, memory.data() + 20, 10);
    const auto wide = borrow(rt, read_only + 30, 70);
    const auto narrow = borrow(rt, read_only + 31, 2);
    EXPECT_TRUE(throws([&] { (void)borrow(rt, memory.data() + 90, 1); }, {"overlap"}));
  }
  EXPECT_EQ(borrow(rt, memory).size(), 100);
  EXPECT_TRUE(throws([&] { (void)borrow(rt, static_cast<int*>(nullptr), 3); }, {"borrow", "null"}));
  EXPECT_TRUE(throws([&] { (void)borrow(rt, memory.data(), -3); }, {"borrow", "-3"}));
}

BACKEND_TEST(borrow, may_be_owned_by_a_task_that_uses_it) {
  ints memory(10);
  auto x = borrow(rt, memory);
  const buffer<int> all = x;
  add(all, 1);
  on_host([owner = std::move(x)](std::span<int> values) { values[0] = 5; }, all);
  rt.wait();
  EXPECT_EQ(memory[0] + memory[1], 6);
}

BACKEND_TEST(borrow, keeps_the_sound_part_of_a_result) {
  ints memory(10);
  const auto x = borrow(rt, memory);
  on_host([] { throw std::runtime_error("no luck"); }, also(x.slice(0, 5)));
  add(x.slice(0, 5), 1);
  add(x.slice(5, 5), 1);
  EXPECT_TRUE(throws([&] { x.wait(); }, {"no luck"}));
  x.slice(5, 5).wait();
  EXPECT_EQ(memory, (ints{0, 0, 0, 0, 0, 1, 1, 1, 1, 1}));
}

BACKEND_TEST(borrow, sends_a_failure_at_its_end_to_the_handler) {
  const error_log log(rt);
  ints memory(10);
  {
    const auto x = borrow(rt, memory);
    on_host([](std::span<int>) { throw std::runtime_error("no luck"); }, x);
  }
  rt.wait();
  ASSERT_EQ(log.texts().size(), 1);
  EXPECT_NE(log.texts()[0].find("no luck"), std::string::npos);
}

BACKEND_TEST(borrow, serves_many_threads_at_once) {
  ints memory(8 * 100);
  const auto x = borrow(rt, memory);
  on_threads(8, [&](int thread) {
    const buffer<int> mine = x.slice(thread * 100, 100);
    for (int round = 1; round <= 50; ++round) {
      add(mine, 1);
      mine.wait();
      ASSERT_EQ(memory[static_cast<std::size_t>(thread) * 100]++, 2 * round - 1);
    }
  });
}

}  // namespace
}  // namespace sluice::test
