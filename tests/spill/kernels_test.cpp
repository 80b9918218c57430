// Spilling beside the features that have kernels or scratch of their own.
#include <sluice/algorithm.hpp>
#include <sluice/loop.hpp>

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
