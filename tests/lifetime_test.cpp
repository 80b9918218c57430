#include <algorithm>
#include <atomic>
#include <optional>
#include <thread>

#include "api/start.hpp"
#include "engine/core.hpp"
#include "support/counting_backend.hpp"
#include "support/gate.hpp"

namespace sluice::test {
namespace {

constexpr index_t mib = 1 << 20;

GATED_TEST(lifetime, a_dropped_buffer_outlives_its_readers) {
  buffer<int> x(rt, mib, no_init);
  fill(x, 7);
  const gate held(on);
  held.hold(x);
  const std::array sums{total_of(rt, x), total_of(rt, x), total_of(rt, x)};
  x = {};
  for (int i = 0; i < 4; ++i) {
    const buffer<int> next(rt, mib, no_init);
    fill(next, -1);
    next.wait();
  }
  EXPECT_TRUE(held.is_shut());
  held.open();
  for (const auto& sum : sums) EXPECT_EQ(sum.get(), 7'340'032);
  EXPECT_EQ(rt.stats().live_bytes, 3 * 8);
}

GATED_TEST(lifetime, a_runtime_a_buffer_and_a_result_may_die_in_any_order) {
  std::array order{0, 1, 2};
  do {
    const auto ledger = std::make_shared<backend_ledger>();
    std::optional<runtime> own =
        detail::start_runtime(std::make_unique<counting_backend>(make_backend(on, 4), ledger), {.lanes = 4});
    const error_log log(*own);
    std::optional x = buffer<int>(*own, iota(1001));
    const gate held(on);
    held.hold(*x);
    std::optional result = total_of(*own, *x);
    const auto destroy = [&](int which) { which == 0 ? own.reset() : (which == 1 ? x.reset() : result.reset()); };

    destroy(order[0]);
    destroy(order[1]);
    EXPECT_TRUE(held.is_shut());
    held.open();
    if (own) EXPECT_EQ(total_of(*own, buffer<int>(*own, iota(4))).get(), 6);
    if (x) EXPECT_EQ(x->clone().to_vector(), iota(1001));
    if (result) EXPECT_EQ(result->get(), 500'500);
    destroy(order[2]);

    ASSERT_TRUE(ledger->await_end());
    EXPECT_EQ(ledger->bytes, 0);
    EXPECT_TRUE(log.texts().empty());
  } while (std::next_permutation(order.begin(), order.end()));
}

BACKEND_TEST(lifetime, short_lived_threads_hand_their_buffers_over) {
  std::vector<buffer<int>> made(2000);
  for (std::size_t first = 0; first < made.size(); first += 100) {
    on_threads(100, [&](int i) {
      const std::size_t k = first + static_cast<std::size_t>(i);
      made[k] = buffer<int>(rt, 64, no_init);
      fill(made[k], static_cast<int>(k));
    });
  }
  for (std::size_t k = 0; k < made.size(); ++k) ASSERT_EQ(made[k].to_vector(), std::vector(64, static_cast<int>(k)));
  EXPECT_LE(rt.stats().streams, runtime_options{}.lanes);
  EXPECT_LE(rt.stats().events, 200);
}

BACKEND_TEST(lifetime, host_tasks_may_hold_the_last_handles) {
  std::atomic<int> runs = 0;
  const std::jthread churns([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      fill(buffer<int>(rt, 100'000, no_init), 1);
      rt.trim();
    }
  });
  for (int i = 0; i < 10'000; ++i) {
    const buffer<int> x(rt, 16);
    on_host([&runs, last = x](std::span<const int> values) { runs += 1 + values[0]; }, x);
  }
  rt.wait();
  EXPECT_EQ(runs, 10'000);
}

BACKEND_TEST(memory, is_reused_and_trim_returns_it) {
  for (int round = 0; round < 1000; ++round) {
    fill(buffer<char>(rt, 64 * mib, no_init).slice(0, on == target::cuda ? 64 * mib : mib / 16), 1);
    rt.wait();
    ASSERT_EQ(rt.stats().reserved_bytes, 64 * mib);
  }
  EXPECT_EQ(buffer<int>(rt, iota(10)).to_vector(), iota(10));
  rt.trim();
  EXPECT_EQ(rt.stats().reserved_bytes, 0);
  EXPECT_EQ(rt.stats().pinned_bytes, 0);
}

BACKEND_TEST(memory, too_large_a_request_is_one_error) {
  const index_t twice = 2 * detail::peer::core_of(rt).traits.capacity;
  EXPECT_TRUE(throws([&] { buffer<char>(rt, twice); }, {"buffer", "out of memory", std::to_string(twice)}));
  EXPECT_EQ(total_of(rt, buffer<int>(rt, iota(1000, 1))).get(), 500'500);
}

GATED_TEST(memory, a_request_waits_for_a_pending_free_and_only_for_that) {
  const runtime small = make_runtime(on, {.memory_limit = 12 * mib});
  buffer<int> first(small, 2 * mib);
  const gate held(on);
  held.hold(first);
  EXPECT_TRUE(throws([&] { buffer<int>(small, 2 * mib); }, {"out of memory", std::to_string(8 * mib)}));
  first = {};
  EXPECT_TRUE(held.is_shut());
  const std::jthread opens([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    held.open();
  });
  const buffer<int> second(small, 2 * mib);
  EXPECT_FALSE(held.is_shut());
  EXPECT_EQ(total_of(small, second).get(), 0);
}

BACKEND_TEST(memory, a_request_waits_for_a_finished_tasks_last_handle) {
  const runtime small = make_runtime(on, {.memory_limit = 3 * mib});
  for (int round = 0; round < 100; ++round) {
    const buffer<char> x(small, 2 * mib, no_init);
    on_host([last = x] {}, also(x));
    ASSERT_NO_THROW(x.wait());
  }
}

BACKEND_TEST(memory, stays_bounded_when_temporaries_are_dropped_faster_than_they_are_used) {
  const buffer<int> x(rt, mib / 64);
  for (int step = 0; step < 300; ++step) {
    const buffer<int> temporary = buffer<int>(rt, mib, no_init).slice(0, x.size());
    assign_plus(temporary, x, 1);
    copy(temporary, x);
  }
  EXPECT_EQ(x.to_vector().back(), 300);
  EXPECT_LE(rt.stats().reserved_bytes, 600 * mib);
}

}  // namespace
}  // namespace sluice::test
