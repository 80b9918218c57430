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

struct round_a_ring {
  SLUICE_FN int operator()(index_t i, view<const int> in, view<const int> table, index_t step,
                           bool takes_pointer) const {
    return in[(i + step) % in.size()] + (takes_pointer ? *table.data() : table[i]);
  }
};

BACKEND_TEST(checked, holds_stages_to_local_and_periodic) {
  const buffer<int> x(rt, iota(100));
  const buffer<int> table(rt, 100);
  const scalar<int> total(rt);
  const auto sum = [&](index_t step, bool takes_pointer = false) {
    return reduce_stage(100, 0, plus{}, round_a_ring{}, x, table, step, takes_pointer, into(total)).reach(2);
  };
  const auto fails = [&](const auto& part, const std::string& cause) {
    iterate(3, part);
    return throws([&] { total.wait(); }, {cause});
  };
  iterate(3, sum(50, true), sum(98).periodic());
  EXPECT_EQ(total.get(), 4950);
  EXPECT_TRUE(fails(sum(1).local(), "a local reach of 2, and at index 99 touches 0"));
  EXPECT_TRUE(fails(sum(1).periodic({false}), "at index 99 touches 0"));
  EXPECT_TRUE(fails(sum(97).periodic(), "a periodic reach of 2"));
  EXPECT_TRUE(fails(sum(0, true).local(), "takes the data() of a view"));
}

struct touch_cell {
  SLUICE_FN void operator()(index_t /*i*/, view<int, 2> x, index_t row, index_t column) const { x(row, column) = 1; }
};

// On a GPU such an index stops the device, so there a process of its own tests it.
SLUICE_TEST_ON(checked, reports_an_index_outside_a_view, target::cpu, target::staged) {
  const buffer<int, 2> x(rt, {3, 4});
  for_each(1, touch_cell{}, x, 2, 3);
  EXPECT_EQ(x.to_vector().back(), 1);
  for (const auto& [row, column] : std::vector<std::pair<int, int>>{{0, 4}, {3, 0}, {-1, 2}}) {
    const task_name named("poke");
    for_each(1, touch_cell{}, discard(x), row, column);
    const std::string at = line(__LINE__ - 1);
    const std::string index = (testing::Message() << "(" << row << ", " << column << ")").GetString();
    EXPECT_TRUE(throws([&] { x.wait(); }, {"for_each \"poke\" at " + at, index, "a view of 3 x 4 elements"}));
  }
}

BACKEND_TEST(checked, reports_an_index_outside_a_view_on_the_host) {
  const buffer<int> x(rt, 10);
  on_host([](view<int> part) { part[5] = 1; }, x.slice(0, 5));
  EXPECT_TRUE(throws([&] { x.wait(); }, {"on_host at", "the index 5 lies outside a view of 5 elements"}));
}

}  // namespace
}  // namespace sluice::test
