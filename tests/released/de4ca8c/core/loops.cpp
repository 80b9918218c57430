// repeat_until and iterate.
#include <sluice/loop.hpp>
#include <sluice/loop/iterate.hpp>
#include <sluice/loop/repeat_until.hpp>

#include "parts.hpp"

namespace released {
namespace {

void repeats() {
  const sluice::scalar<bool> done(true);
  const sluice::scalar<index_t> total;
  const auto add = [] SLUICE_FN(index_t, index_t term, index_t & sum, bool& stop) {
    sum += term;
    stop = sum >= 10;
  };
  const sluice::scalar<index_t> steps = sluice::repeat_until(
      done, 100, [&](const sluice::scalar<index_t>& step) { sluice::for_each(1, add, step, total, done); });
  EXPECT(steps.get() == 5 && total.get() == 10 && done.get());
  EXPECT(sluice::repeat_until(done, 3, [&] { sluice::for_each(1, add, -1, total, done); }).get() == 3);
  EXPECT(total.get() == 7 && !done.get());
}

void iterates_a_line() {
  const sluice::buffer<int> now(ints{1, 0, 0, 0, 0, 0});
  const sluice::buffer<int> next = now.clone();
  const auto pascal = [] SLUICE_FN(index_t i, view<const int> u, view<int> v) { v[i] = u[i - 1] + u[i]; };
  sluice::iterate(5, sluice::stage(sluice::range(1, 6), pascal, now, next).reach(1), sluice::swap_stage(now, next));
  EXPECT(now.to_vector() == ints{1, 5, 10, 10, 5, 1});
}

void iterates_until() {
  const sluice::buffer<index_t> line(4);
  const auto add_step = [] SLUICE_FN(index_t i, view<index_t> v, index_t step) { v[i] += step; };
  const auto line_full = [] SLUICE_FN(index_t i, view<const index_t> v) { return v[i] >= 10; };
  const sluice::scalar<index_t> steps = sluice::iterate(100, sluice::stage(4, add_step, line, sluice::current_step),
                                                        sluice::until(2, 4, line_full, line));
  EXPECT(steps.get() == 6 && line.to_vector() == indices(4, 15));

  const sluice::buffer<int, 2> table({2, 3});
  const auto raise_table = [] SLUICE_FN(index_t i, index_t j, view<int, 2> v) { ++v(i, j); };
  const auto table_full = [] SLUICE_FN(index_t i, index_t j, view<const int, 2> v) { return v(i, j) > i + j; };
  EXPECT(sluice::iterate(100, sluice::stage({2, 3}, raise_table, table), sluice::until(1, {2, 3}, table_full, table))
             .get() == 4);
  EXPECT(table.to_vector() == ints(6, 4));

  const sluice::buffer<int, 3> block({2, 2, 2});
  const auto raise_block = [] SLUICE_FN(index_t i, index_t j, index_t k, view<int, 3> v) { ++v(i, j, k); };
  const auto block_full = []
      SLUICE_FN(index_t i, index_t j, index_t k, view<const int, 3> v) { return v(i, j, k) > 50; };
  EXPECT(
      sluice::iterate(7, sluice::stage({2, 2, 2}, raise_block, block), sluice::until(2, {2, 2, 2}, block_full, block))
          .get() == 7);
  EXPECT(block.to_vector() == ints(8, 7));
}

}  // namespace

void check_loops() {
  repeats();
  iterates_a_line();
  iterates_until();
}

}  // namespace released
