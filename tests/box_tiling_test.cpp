#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <sluice/detail/box_tiling.hpp>
#include <vector>

namespace sluice::detail {
namespace {

template <class Index, int N>
void expect_each_cell_once(const range (&ranges)[N]) {
  const auto extent = [&](int d) { return ranges[d].last - ranges[d].first; };
  const index_t rows = N == 3 ? extent(1) : 1;
  const index_t items = extent(0) * rows * extent(N - 1);
  SCOPED_TRACE(testing::PrintToString(std::array{extent(0), rows, extent(N - 1)}));
  const box_tiling<N> tiling(ranges, items);
  std::vector<char> visits(static_cast<std::size_t>(items));
  index_t idle = 0;
  for (index_t thread = 0; thread < tiling.threads(); ++thread) {
    const auto own = tiling.pencil_of(static_cast<Index>(thread), ranges);
    idle += own.length == 0 ? 1 : 0;
    for (int k = 0; k < own.length; ++k) {
      const index_t line = (index_t{own.first} + k) * rows + own.row;
      ++visits.at(static_cast<std::size_t>(line * extent(N - 1) + own.column));
    }
  }
  EXPECT_EQ(std::ranges::count(visits, 1), items);
  EXPECT_LE(4 * idle, tiling.threads());
}

TEST(box_tiling, gives_each_cell_to_one_thread_and_leaves_few_idle) {
  for (const range& columns : {range(1), range(3), range(1, 31), range(1, 129), range(-5, 60), range(31, 1000)}) {
    for (const range& rows : {range(1), range(7), range(1, 34), range(-3, 61)}) {
      expect_each_cell_once<unsigned, 2>({rows, columns});
      expect_each_cell_once<index_t, 3>({range(2, 7), rows, columns});
    }
  }
  expect_each_cell_once<unsigned, 2>({range(1, 1998), range(1, 1023)});
  expect_each_cell_once<index_t, 2>({3, 400'001});
  expect_each_cell_once<unsigned, 2>({400'001, 3});
  expect_each_cell_once<unsigned, 3>({range(1, 127), range(1, 127), range(1, 127)});
}

TEST(box_tiling, starts_warps_at_aligned_columns) {
  const range inside[] = {range(1, 2047), range(1, 2047)};
  const box_tiling<2> tiling(inside, index_t{2046} * 2046);
  EXPECT_TRUE(tiling.has_pencils());
  EXPECT_EQ(inside[1].first + tiling.pencil_of(32U, inside).column, 32);
}

}  // namespace
}  // namespace sluice::detail
