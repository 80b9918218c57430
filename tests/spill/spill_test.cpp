#include <algorithm>
#include <sluice/loop/repeat_until.hpp>

#include "base/host_memory.hpp"
#include "support/gate.hpp"
#include "support/spilling.hpp"

namespace sluice::test {
namespace {

void in_slices(const buffer<int>& x, index_t each, const std::function<void(const buffer<int>&)>& work) {
  for (index_t at = 0; at < x.size(); at += each) work(x.slice(at, std::min(each, x.size() - at)));
}

void add_in_slices(target on, const buffer<int>& x, int amount) {
  in_slices(x, sixteenths(on, 2), [&](const buffer<int>& part) { add(part, amount); });
}

BACKEND_TEST(spill, runs_slices_of_data_that_does_not_fit_at_fixed_addresses) {
  const runtime own = spilling_runtime(on);
  const index_t size = sixteenths(on, 40) + 123;
  const buffer<int> x(own, iota(size));
  const buffer<std::uintptr_t> seen(own, 2);
  note_address(x.slice(0, 1), seen.slice(0, 1));
  for (int pass = 0; pass < 3; ++pass) {
    in_slices(x, sixteenths(on, 2) + 77, [](const buffer<int>& part) { add(part, 5); });
    own.wait();
  }
  note_address(x.slice(0, 1), seen.slice(1, 1));
  EXPECT_TRUE(x.to_vector() == iota(size, 15));
  EXPECT_EQ(seen.to_vector()[0], seen.to_vector()[1]);
  const runtime_stats now = own.stats();
  EXPECT_LE(now.reserved_bytes, small_limit(on));
  EXPECT_GE(now.spilled_bytes, 4 * size - small_limit(on));
  EXPECT_GE(now.fetched_bytes, 3 * (4 * size - small_limit(on)));
  EXPECT_GT(now.evicted_bytes, 0);
  EXPECT_LE(now.pinned_bytes, 16 << 20);
}

BACKEND_TEST(spill, moves_nothing_that_fits_and_gives_memory_back) {
  const runtime own = spilling_runtime(on);
  for (int round = 0; round < 6; ++round) {
    const buffer<int> x(own, iota(sixteenths(on, 12)));
    add(x, 1);
    EXPECT_EQ(x.to_vector().back(), x.size());
  }
  own.wait();
  own.trim();
  const runtime_stats now = own.stats();
  EXPECT_EQ(now.evicted_bytes + now.fetched_bytes + now.spilled_bytes + now.reserved_bytes + now.live_bytes, 0);
}

BACKEND_TEST(spill, copies_neither_clean_nor_discarded_data) {
  const runtime own = spilling_runtime(on);
  const buffer<int> x(own, iota(sixteenths(on, 48)));
  const buffer<int> sink(own, sixteenths(on, 4));
  const auto read_all = [&] {
    in_slices(x, sink.size(), [&](const buffer<int>& part) { assign_plus(sink, part, 0); });
    own.wait();
    return own.stats();
  };
  const runtime_stats first = read_all();
  const runtime_stats second = read_all();
  EXPECT_GE(second.fetched_bytes - first.fetched_bytes, 2 * small_limit(on));
  EXPECT_LE(second.evicted_bytes - first.evicted_bytes, small_limit(on));  // What was dirty at the start

  fill(x, 7);
  own.wait();
  EXPECT_EQ(own.stats().fetched_bytes, second.fetched_bytes);
  EXPECT_TRUE(x.to_vector() == std::vector<int>(static_cast<std::size_t>(x.size()), 7));
}

BACKEND_TEST(spill, copies_and_fills_data_of_any_size) {
  const runtime own = spilling_runtime(on);
  const index_t rows = 96;
  const index_t cols = sixteenths(on, 36) / rows + 1;
  const buffer<int> flat(own, iota(rows * cols));
  const buffer<int, 2> x = flat.clone().reshape(rows, cols);
  copy(flat.slice(0, flat.size() - 3), flat.slice(3, flat.size() - 3));
  EXPECT_TRUE(flat.slice(3, flat.size() - 3).to_vector() == iota(flat.size() - 3));

  const buffer<int, 2> y(own, {2 * rows, cols / 2 + 9});
  copy(x.block({0, rows}, {1, 1 + cols / 2 * 2 - 2}), y.block({0, 2 * rows}, {5, 4 + cols / 2}));
  EXPECT_TRUE(y.block({0, 2 * rows}, {5, 4 + cols / 2}).to_vector() ==
              x.block({0, rows}, {1, cols / 2 * 2 - 1}).to_vector());
  fill(x.block({1, rows}, {2, cols}), -1);
  EXPECT_EQ(std::ranges::count(x.to_vector(), -1), (rows - 1) * (cols - 2));

  const buffer<std::array<int, 3>> triples(own, sixteenths(on, 8));
  fill(triples, {1, 2, 3});
  EXPECT_EQ(std::ranges::count(triples.to_vector(), std::array{1, 2, 3}), triples.size());

  on_host([] { throw std::runtime_error("no luck"); }, also(flat.slice(0, 1)));
  copy(flat, x);
  EXPECT_TRUE(throws([&] { x.slice(rows - 1, 1).wait(); }, {"no luck"}));
}

BACKEND_TEST(spill, serves_a_large_borrow_through_slices_and_blocks) {
  const runtime own = spilling_runtime(on);
  std::vector<int> memory = iota(sixteenths(on, 40));
  {
    const auto x = borrow(own, memory);
    for (int pass = 0; pass < 2; ++pass) add_in_slices(on, x, 2);
    const buffer<int, 2> table = x.reshape(640, x.size() / 640);
    for (index_t row = 0; row < 640; row += 32) fill(table.block({row, row + 32}, {3, 5}), -1);
    table.block({0, 640}, {2, 6}).wait();
    EXPECT_EQ(memory[static_cast<std::size_t>(639 * table.extent(1) + 4)], -1);
  }
  std::vector<int> expected = iota(std::ssize(memory), 4);
  for (std::size_t at = 0; at < expected.size(); at += expected.size() / 640) expected[at + 3] = expected[at + 4] = -1;
  EXPECT_TRUE(memory == expected);
}

BACKEND_TEST(spill, takes_many_small_buffers) {
  const runtime own = spilling_runtime(on);
  const index_t each = has_large_pieces(on) ? 50'000 : 2000;
  std::vector<buffer<int>> all;
  while (std::ssize(all) * each < sixteenths(on, 40)) all.emplace_back(own, iota(each, static_cast<int>(all.size())));
  for (std::size_t k = 1; k < all.size(); ++k) assign_plus(all[k], all[k - 1], 2);
  EXPECT_TRUE(all.back().to_vector() == iota(each, 2 * static_cast<int>(all.size() - 1)));
  EXPECT_GT(own.stats().evicted_bytes, 0);
}

BACKEND_TEST(spill, refuses_at_the_call_and_loses_nothing) {
  const runtime own = spilling_runtime(on);
  const buffer<int> x(own, iota(sixteenths(on, 20)));
  const std::string both = std::to_string(4 * x.size());
  EXPECT_TRUE(throws([&] { add(x, 1); }, {"for_each", both, std::to_string(small_limit(on))}));
  const scalar<bool> done(own);
  EXPECT_TRUE(
      throws([&] { repeat_until(done, 2, [&] { add_in_slices(on, x, 1); }); }, {"repeat_until", "its own data"}));
  for (const index_t bytes : {detail::host_memory_bytes(), index_t{1} << 62}) {
    EXPECT_TRUE(throws([&] { const buffer<char> huge(own, bytes, no_init); }, {"out of memory"}));
  }
  add(x.slice(0, sixteenths(on, 16)), 0);
  EXPECT_TRUE(x.to_vector() == iota(x.size()));
}

struct no_memory {
  static void* allocate(detail::stream_handle /*stream*/, std::size_t /*bytes*/, std::size_t /*alignment*/) {
    return nullptr;
  }
  static void deallocate(detail::stream_handle /*stream*/, void* /*address*/, std::size_t /*bytes*/,
                         std::size_t /*alignment*/) {}
};

BACKEND_TEST(spill, is_off_by_default_and_checks_its_options) {
  const runtime plain = make_runtime(on, {.memory_limit = small_limit(on)});
  EXPECT_TRUE(throws([&] { const buffer<int> x(plain, sixteenths(on, 17)); }, {"out of memory", "spill"}));
  EXPECT_TRUE(throws([&] { spilling_runtime(on, {.memory = no_memory{}}); }, {"spill", "memory"}));
  EXPECT_TRUE(throws([&] { spilling_runtime(on, {.memory_limit = 1000}); }, {"spill", "1000"}));
}

BACKEND_TEST(spill, lets_tasks_pass_those_that_wait_for_the_host) {
  const runtime own = spilling_runtime(on);
  const buffer<int> x(own, sixteenths(on, 32));
  const buffer<int> y(own, sixteenths(on, 14));
  const gate held;
  in_slices(x, sixteenths(on, 8), [&](const buffer<int>& part) { held.hold(part.slice(0, 1)), add(part, 1); });
  add(y.slice(0, sixteenths(on, 12)), 3);
  EXPECT_EQ(y.to_vector()[5], 3);
  EXPECT_TRUE(held.is_shut());
  held.open();
  EXPECT_EQ(x.to_vector().back(), 1);
}

BACKEND_TEST(spill, works_with_replay_and_loops) {
  const runtime own = spilling_runtime(on, {.shuffle = 1});
  const buffer<int> x(own, sixteenths(on, 32));
  for (int pass = 0; pass < 3; ++pass) {
    in_slices(x, sixteenths(on, 4), [&](const buffer<int>& part) {
      for (int step = 0; step < 150; ++step) add(part.slice(part.size() / 3, 100), 1);
      const scalar<bool> done(own);
      repeat_until(done, 100, [&] { add(part, 1), test_reached(part, 4 * pass + 4, done); });
      part.wait();
    });
  }
  const std::vector<int> found = x.to_vector();
  EXPECT_EQ(std::ranges::count(found, 12), x.size() - 800);
  EXPECT_EQ(std::ranges::count(found, 462), 800);
  if (uses_graphs()) EXPECT_GT(own.stats().replays, 0);
  EXPECT_GT(own.stats().fetched_bytes, 0);
}

// On the CPU a host task holds its data's frames, as a stream call does on a GPU.
SLUICE_TEST_ON(spill, fails_a_wait_that_could_never_get_room, target::cpu, target::cuda) {
  const runtime own = spilling_runtime(on);
  const buffer<int> x(own, sixteenths(on, 10));
  const buffer<int> y(own, sixteenths(on, 10));
  const auto body = [&] {
    add(y.slice(0, sixteenths(on, 2)), 1);
    EXPECT_EQ(y.to_vector()[0], 1);
    add(y, 1);
    EXPECT_TRUE(throws([&] { y.wait(); }, {"out of memory", "tasks that wait"}));
  };
  own.wait();
  on == target::cpu ? on_host(body, also(x)) : on_stream([&](detail::stream_handle /*stream*/) { body(); }, also(x));
  EXPECT_EQ(x.to_vector().back(), 0);
}

BACKEND_TEST(spill, report_names_the_line_that_thrashes) {
  const runtime own = spilling_runtime(on, {.report = true});
  const buffer<int> x(own, sixteenths(on, 32));
  for (int pass = 0; pass < 4; ++pass) {
    in_slices(x, sixteenths(on, 4), [](const buffer<int>& part) { add(part, 1), part.wait(); });
  }
  const std::string report = own.report();
  EXPECT_NE(report.find("Spilling evicted"), std::string::npos) << report;
  EXPECT_NE(report.find("Thrashing: for_each at "), std::string::npos) << report;
}

}  // namespace
}  // namespace sluice::test
