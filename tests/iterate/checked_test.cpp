// Built with SLUICE_CHECKED.
#include "iterate/hints.hpp"

namespace sluice::test {
namespace {

struct look_ahead {
  SLUICE_FN void operator()(index_t i, view<const int> in, view<int> out, view<const int> table, index_t far) const {
    out[i] = in[i == 37 ? i + far : i] + table[2];
  }
};

struct look_up {
  SLUICE_FN void operator()(index_t i, index_t j, view<int, 2> x) const {
    const view<const int, 2> same = x;
    if (i == 5 && j == 6) x(i, j) = same(i - 2, j + 1);
  }
};

struct fill_ghost_cell {
  SLUICE_FN void operator()(index_t i, view<int> x) const {
    x[i] += 1;
    if (i == x.size() - 2) x[i + 1] = x[i];
  }
};

BACKEND_TEST(checked, reports_a_write_to_a_neighbour) {
  const buffer<int> x(rt, 65);
  iterate(3, stage(64, fill_ghost_cell{}, x).reach(1));
  EXPECT_TRUE(throws([&] { x.wait(); }, {"stage 1", "index 63", "writes to 64"}));
}

BACKEND_TEST(checked, reports_a_stage_that_exceeds_its_reach) {
  const buffer<int> a(rt, 100);
  const buffer<int> b(rt, 100);
  const buffer<int> table(rt, iota(100));
  const auto loop = [&](index_t far) {
    iterate(200, stage(100, look_ahead{}, a, b, table, 0).reach(0),
            stage(100, look_ahead{}, b, a, table, far).reach(2));
  };
  loop(2);
  EXPECT_EQ(a.to_vector()[0], 800);
  loop(1'000'000'000);
  EXPECT_TRUE(throws([&] { a.wait(); }, {"iterate at", "stage 2", "reach of 2", "index 37", "touches 1000000037"}));

  const buffer<int, 2> grid(rt, {10, 10});
  const scalar<bool> done(rt);
  repeat_until(done, 2, [&] { iterate(3, stage({10, 10}, look_up{}, grid).reach(1)); });
  EXPECT_TRUE(throws([&] { grid.wait(); }, {"stage 1", "index (5, 6)", "touches (3, 7)"}));
}

}  // namespace
}  // namespace sluice::test
