// Many slices, borrows, failures and sizes at once.
#include <algorithm>
#include <random>
#include <sluice/loop/repeat_until.hpp>

#include "support/gate.hpp"

namespace sluice::test {
namespace {

BACKEND_TEST(scale, orders_many_readers_before_many_writers_of_slices) {
  constexpr index_t count = 10'000;
  const buffer<int> x(rt, iota(count, 3));
  const buffer<int> copies(rt, count);
  const gate held;
  held.hold(x);
  for (index_t i = 0; i < count; ++i) mix(copies.slice(i, 1), x, 0);
  for (index_t i = 0; i < count; ++i) add(x.slice(i, 1), 5);
  held.open();
  EXPECT_EQ(x.to_vector(), iota(count, 8));
  EXPECT_EQ(copies.to_vector(), std::vector<int>(count, mixed(0, 3, 0)));
}

BACKEND_TEST(scale, appends_to_a_borrow_and_reads_it_whole) {
  constexpr index_t steps = 4000;
  std::vector<int> memory(2 * steps);
  const auto cache = borrow(rt, memory);
  const buffer<int> first(rt, 1);
  for (index_t t = 0; t < steps; ++t) {
    add(cache.slice(2 * t, 1), 1);
    mix(first, cache, 0);
  }
  EXPECT_EQ(total_of(rt, cache).get(), steps);
}

BACKEND_TEST(scale, records_a_loop_of_many_slices_and_temporaries) {
  constexpr index_t count = 5000;
  const buffer<int> x(rt, count);
  repeat_until(scalar<bool>(rt), 2, [&] {
    for (index_t i = 0; i < count; ++i) {
      const buffer<int> next(rt, 1, no_init);
      assign_plus(next, x.slice(i, 1), static_cast<int>(i));
      copy(next, x.slice(i, 1));
    }
  });
  EXPECT_EQ(total_of(rt, x).get(), count * (count - 1));
}

BACKEND_TEST(scale, throws_many_failures_once_each_in_order) {
  constexpr int count = 3000;
  const buffer<int> x(rt, count);
  const token in_turn(rt);
  for (int i = 0; i < count; ++i) {
    on_host([i] { throw std::runtime_error("number " + std::to_string(i) + "."); }, also(x.slice(i, 1)),
            also(discard(in_turn)));
  }
  for (int i = 0; i < count; ++i) ASSERT_TRUE(throws([&] { rt.wait(); }, {"number " + std::to_string(i) + "."}));
}

SLUICE_TEST_ON(scale, finds_just_the_borrows_that_overlap, target::cpu) {
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): tests repeat
  std::vector<char> memory(4000);
  std::vector<int> readers(memory.size());
  std::vector<borrowed<const char>> held(12);
  std::vector<std::span<int>> counted(held.size());
  const auto any_part = [&] {
    const std::size_t first = random() % memory.size();
    return std::pair(first, 1 + random() % std::min<std::size_t>(memory.size() - first, 2U << random() % 10));
  };
  for (int round = 0; round < 4000; ++round) {
    const std::size_t k = random() % held.size();
    const auto [first, size] = any_part();
    held[k] = borrow(rt, std::as_const(memory).data() + first, size);
    for (int& each : counted[k]) --each;
    for (int& each : counted[k] = std::span(readers).subspan(first, size)) ++each;

    const auto [from, length] = any_part();
    const bool overlaps = std::ranges::max(std::span(readers).subspan(from, length)) > 0;
    char* const start = &memory[from];
    ASSERT_EQ(throws([&, n = length] { static_cast<void>(borrow(rt, start, n)); }, {"overlap"}), overlaps);
  }
}

BACKEND_TEST(scale, reserves_about_the_limit_when_few_of_many_small_buffers_stay) {
  constexpr index_t slab = 1 << 20;
  constexpr index_t limit = 8 * slab;
  const runtime small = make_runtime(on, {.memory_limit = limit});
  std::vector<buffer<char>> kept;
  for (index_t bytes = 1024; bytes <= 64 * 1024; bytes += bytes / 2) {
    std::vector<buffer<char>> many;
    while (std::ssize(many) < limit * 3 / 4 / bytes) many.emplace_back(small, bytes, no_init);
    for (index_t i = 0; i < std::ssize(many); i += slab / bytes) kept.push_back(many[static_cast<std::size_t>(i)]);
    EXPECT_LE(small.stats().reserved_bytes, limit * 5 / 2);
  }
  small.trim();
  const runtime_stats now = small.stats();
  EXPECT_LE(now.reserved_bytes, limit + now.live_bytes * 5 / 4);
  kept.clear();
  small.trim();
  EXPECT_EQ(small.stats().reserved_bytes, 0);
}

}  // namespace
}  // namespace sluice::test
