// Spilling beside the features that have kernels or scratch of their own.
#include <algorithm>
#include <sluice/algorithm.hpp>
#include <sluice/loop.hpp>

#include "iterate/hints.hpp"
#include "support/gate.hpp"
#include "support/spilling.hpp"

namespace sluice::test {
namespace {

struct count_up {
  SLUICE_FN void operator()(index_t i, view<const int> from, view<int> to) const { to[i] = from[i] + 1; }
};

struct count_in_place {
  SLUICE_FN void operator()(index_t i, int* x) const { ++x[i]; }
};

BACKEND_TEST(spill, evicts_what_the_pending_tasks_need_last) {
  const runtime own = spilling_runtime(on);
  const buffer<int> x(own, sixteenths(on, 32));
  own.wait();
  const token turn(own);
  const gate held;
  on_host(held.passage(), turn);
  const index_t each = sixteenths(on, 1);
  for (index_t k = 0; k < index_t{6} * 32; ++k) for_each(each, count_in_place{}, x.slice(k % 32 * each, each), turn);
  static_cast<void>(own.stats());
  held.open();
  own.wait();
  // The least recently used is always the next, so that rule would fetch all of it in each pass.
  EXPECT_LT(own.stats().fetched_bytes, 6 * 4 * x.size() * 7 / 10);
  EXPECT_EQ(x.to_vector().back(), 6);
}

BACKEND_TEST(spill, iterate_takes_a_way_that_fits) {
  const runtime own = spilling_runtime(on, {.memory_limit = 4 * small_limit(on)});
  const buffer<int> ballast(own, sixteenths(on, 64));
  const buffer<int> x(own, sixteenths(on, 24));
  const buffer<int> y(own, x.size());
  iterate(301, stage(x.size(), count_up{}, x, y).reach(0), swap_stage(x, y));
  EXPECT_EQ(std::ranges::count(x.to_vector(), 301), x.size());
  EXPECT_TRUE(
      throws([&] { iterate(1, stage(ballast.size(), count_in_place{}, ballast)); }, {"iterate", "its own data"}));
}

struct has_begun {
  SLUICE_FN bool operator()(index_t i, view<const int> x) const { return x[i] > 0; }
};

// The steps after the last test are a loop of their own, which here takes none.
BACKEND_TEST(spill, keeps_what_a_loop_that_has_ended_would_have_overwritten) {
  const runtime own = spilling_runtime(on, {.lanes = 1});
  const buffer<int> ballast(own, sixteenths(on, 16));
  const buffer<int> x(own, sixteenths(on, 4));
  const buffer<int> y(own, x.size());
  for (int round = 1; round <= 4; ++round) {
    const hinted scope(way::launches);
    const gate held;
    held.hold(ballast.slice(0, 1));
    held.hold(x.slice(0, 1));
    add(ballast, 1);
    iterate(3, stage(x.size(), count_in_place{}, x), stage(x.size(), count_up{}, x, discard(y)),
            until(2, x.size(), has_begun{}, x));
    held.open();
    EXPECT_EQ(std::ranges::count(y.to_vector(), 2 * round + 1), y.size());
  }
}

GPU_TEST(spill, lends_the_lane_of_a_call_that_waits_for_scratch) {
  const runtime own = spilling_runtime(on, {.lanes = 1});
  const buffer<int> x(own, sixteenths(on, 20));
  const buffer<int> small(own, 1);
  for (index_t round = 0; round < 20; ++round) {
    add(x.slice(round % 2 * sixteenths(on, 10), sixteenths(on, 10)), 1);
    on_stream([&](detail::stream_handle /*stream*/,
                  const int* /*small*/) { static_cast<void>(stream_scratch(small_limit(on) / 2)); },
              small);
  }
  own.wait();
  EXPECT_EQ(x.to_vector().back(), 10);
}

BACKEND_TEST(spill, makes_room_for_the_scratch_of_many_sorts) {
  const runtime own = spilling_runtime(on, {.memory_limit = 2 * small_limit(on)});
  const index_t each = sixteenths(on, 4);
  std::vector<int> values = iota(12 * each);
  std::ranges::reverse(values);
  const buffer<int> x(own, values);
  for (index_t k = 0; k < 12; ++k) sort(x.slice(k * each, each));
  for (index_t k = 0; k < 12; ++k) std::sort(values.begin() + k * each, values.begin() + (k + 1) * each);
  EXPECT_TRUE(x.to_vector() == values);
}

GPU_TEST(spill, refuses_scratch_that_cannot_fit_beside_its_task) {
  const runtime own = spilling_runtime(on);
  const buffer<int> x(own, sixteenths(on, 10));
  on_stream(
      [&](detail::stream_handle /*stream*/, const int* /*x*/) {
        EXPECT_TRUE(throws([&] { static_cast<void>(stream_scratch(small_limit(on) / 2)); }, {"out of memory"}));
        EXPECT_NE(stream_scratch(small_limit(on) / 4), nullptr);
      },
      x);
  own.wait();
}

}  // namespace
}  // namespace sluice::test
