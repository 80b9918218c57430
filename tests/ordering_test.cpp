#include <algorithm>
#include <thread>

#include "support/gate.hpp"

namespace sluice::test {
namespace {

using ints = std::vector<int>;

BACKEND_TEST(ordering, a_device_task_sees_what_a_held_host_task_writes_to_pageable_memory) {
  ints memory(1000);
  const auto x = borrow(rt, memory);
  const gate held;
  on_host(
      [pass = held.passage()](std::span<int> values) {
        pass();
        std::fill(values.begin(), values.end(), 42);
      },
      x);
  const auto total = total_of(rt, x);
  EXPECT_TRUE(held.is_shut());
  held.open();
  EXPECT_EQ(total.get(), 42'000);
}

BACKEND_TEST(ordering, one_host_buffer_feeds_a_hundred_chunks) {
  constexpr int chunk = 1000;
  ints memory(chunk);
  const auto staging = borrow(rt, memory);
  const buffer<int> x(rt, 100 * chunk, no_init);
  ints expected;
  for (int k = 0; k < 100; ++k) {
    on_host([k](std::span<int> values) { std::fill(values.begin(), values.end(), k); }, discard(staging));
    copy(staging, x.slice(k * chunk, chunk));
    expected.insert(expected.end(), chunk, k);
  }
  EXPECT_TRUE(x.to_vector() == expected);
}

GATED_TEST(ordering, a_held_download_holds_up_no_other_chain) {
  for (const index_t size : {1000, 1'000'000}) {
    ints memory(static_cast<std::size_t>(size));
    const auto out = borrow(rt, memory);
    const buffer<int> x(rt, iota(size));
    const gate held(on);
    held.hold(x);
    copy(x, out);
    const buffer<int> other(rt, iota(size));
    add(other, 1);
    EXPECT_TRUE(other.to_vector() == iota(size, 1));
    EXPECT_TRUE(held.is_shut());
    held.open();
    out.wait();
    EXPECT_TRUE(memory == iota(size));
  }
}

GATED_TEST(ordering, disjoint_slices_are_independent_and_overlapping_ones_are_not) {
  const buffer<int> x(rt, 30);
  const gate held(on);
  held.hold(x.slice(0, 10));
  add(x.slice(10, 10), 1);
  EXPECT_EQ(x.slice(10, 20).to_vector()[0], 1);
  const auto across = total_of(rt, x.slice(9, 2));
  add(x.slice(11, 19), 1);
  x.slice(11, 19).wait();
  EXPECT_FALSE(across.ready());
  EXPECT_TRUE(held.is_shut());
  held.open();
  EXPECT_EQ(across.get(), 1);
}

BACKEND_TEST(ordering, a_wait_for_a_held_reader_holds_up_no_other_reader) {
  const buffer<int> x(rt, iota(5));
  const gate reader;
  on_host(reader.passage(), also(reads(x)));
  const index_t before = rt.stats().tasks;
  const std::jthread waits([&] {
    x.wait();
    EXPECT_FALSE(reader.is_shut());
  });
  while (rt.stats().tasks == before) std::this_thread::yield();
  EXPECT_EQ(x.to_vector(), iota(5));
  EXPECT_TRUE(reader.is_shut());
  reader.open();
}

BACKEND_TEST(ordering, follows_happens_before_across_threads) {
  const buffer<int> x(rt, 1);
  std::mutex turn;
  int expected = 0;
  on_threads(8, [&](int thread) {
    for (int i = 0; i < 500; ++i) {
      const std::scoped_lock lock(turn);
      mix(x, x, thread);
      expected = mixed(expected, expected, thread);
      add(x, 0);
    }
  });
  EXPECT_EQ(x.to_vector()[0], expected);
}

BACKEND_TEST(limits, a_thread_that_is_too_far_ahead_sleeps_and_shuts_out_no_other) {
  const runtime small = make_runtime(on, {.pending_limit = 100});
  const buffer<int> x(small, 1);
  const gate held;
  held.hold(x);
  std::atomic<int> submitted = 0;
  const std::jthread floods([&] {
    for (; submitted < 2000; ++submitted) {
      add(x, 1);
      if (submitted < 150) (void)small.stats();  // The dispatcher has seen it
    }
  });
  while (submitted < 160) std::this_thread::yield();
  for (int job = 0; job < 200; ++job) EXPECT_EQ(total_of(small, buffer<int>(small, iota(10))).get(), 45);
  EXPECT_LE(small.stats().pending_tasks, 100 + 2 * 64);
  EXPECT_TRUE(held.is_shut());
  held.open();
  while (submitted < 2000) std::this_thread::yield();
  EXPECT_EQ(x.to_vector()[0], 2000);
}

BACKEND_TEST(limits, a_sleeper_gets_the_room_that_its_blocked_tasks_leave) {
  const runtime small = make_runtime(on, {.pending_limit = 10});
  const buffer<int> blocked(small, 1);
  const buffer<int> moving(small, 1);
  const gate held;
  held.hold(blocked);
  for (int i = 0; i < 60; ++i) {
    add(blocked, 1);
    (void)small.stats();
  }
  for (int i = 0; i < 500; ++i) add(moving, 1);
  EXPECT_EQ(moving.to_vector()[0], 500);
  EXPECT_TRUE(held.is_shut());
}

BACKEND_TEST(limits, a_long_run_keeps_its_resources_flat) {
  const buffer<int> x(rt, 1);
  for (int i = 0; i < 100'000; ++i) {
    add(x, 1);
    if (i % 10'000 == 0) ASSERT_LE(rt.stats().pending_tasks, 2 * runtime_options{}.pending_limit);
  }
  EXPECT_EQ(x.to_vector()[0], 100'000);
  EXPECT_LE(rt.stats().events, 1000);
}

}  // namespace
}  // namespace sluice::test
