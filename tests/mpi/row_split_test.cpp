#include "mpi/world.hpp"

namespace sluice::test {
namespace {

constexpr index_t columns = 3;

/// A field whose own cells hold their indices in the whole grid, and whose halos hold -1.
buffer<int, 2> numbered_field(const runtime& rt, const mpi::row_split& split) {
  const buffer<int, 2> field(rt, {split.field_rows(), columns});
  fill(field, -1);
  const auto [first, last] = split.own();
  const index_t cells = (last - first) * columns;
  copy(buffer<int>(rt, iota(cells, static_cast<int>(split.share().first * columns))),
       field.slice(first, last - first).reshape(cells));
  return field;
}

BACKEND_TEST(row_split, fills_halos_and_gathers_however_the_rows_divide) {
  const ring r;
  for (const auto& [rows, halo] : {std::pair{r.size, 1}, {2 * r.size + 1, 2}, {5 * r.size - 1, 1}, {r.size + 1, 0}}) {
    for (const bool periodic : {false, true}) {
      const mpi::row_split split(r.world, rows, {.halo = halo, .periodic = periodic});
      const buffer<int, 2> field = numbered_field(rt, split);
      split.exchange_halos(field);
      std::vector<int> expected;
      for (index_t row = split.share().first - halo; row < split.share().last + halo; ++row) {
        const bool is_known = periodic || (row >= 0 && row < rows);
        for (index_t j = 0; j < columns; ++j) {
          expected.push_back(is_known ? static_cast<int>((row + rows) % rows * columns + j) : -1);
        }
      }
      EXPECT_EQ(field.to_vector(), expected);

      const buffer<int, 2> whole(rt, {rows, columns}, no_init);
      split.gather(field, whole);
      EXPECT_EQ(whole.to_vector(), iota(rows * columns));
    }
  }
}

GATED_TEST(row_split, lets_the_interior_be_computed_while_halos_travel) {
  const ring r;
  const mpi::row_split split(r.world, 10 * r.size, {.periodic = true});
  const buffer<int> field(rt, iota(split.field_rows(), 100 * r.rank));
  const buffer<int> next(rt, 10);
  const gate edge(on);
  edge.hold(field.slice(0, 1));
  split.exchange_halos(field);
  assign_plus(next, field.slice(1, 10), 1);
  EXPECT_EQ(next.to_vector(), iota(10, 100 * r.rank + 2));
  EXPECT_TRUE(edge.is_shut());
  edge.open();
  EXPECT_EQ(field.to_vector()[0], 100 * r.previous + 10);
}

BACKEND_TEST(row_split, refuses_what_does_not_fit) {
  const ring r;
  EXPECT_TRUE(throws([&] { mpi::row_split(r.world, r.size - 1); }, {line(__LINE__), "rows are too few"}));
  EXPECT_TRUE(throws([&] { mpi::row_split(r.world, 3 * r.size - 1, {.halo = 3}); }, {"which need 3 each"}));
  EXPECT_TRUE(throws([&] { mpi::row_split(r.world, 100, {.halo = -1}); }, {"negative"}));
  const mpi::row_split split(r.world, 4 * r.size);
  EXPECT_TRUE(throws([&] { std::ignore = split.share_of(r.size); }, {"there is no rank"}));
  EXPECT_TRUE(throws([&] { split.exchange_halos(buffer<int>(rt, 4)); }, {"the field has 4 rows", "two halos of 1"}));
  EXPECT_TRUE(throws([&] { split.gather(buffer<int>(rt, 6), buffer<int>(rt, 0)); }, {"the result 0 rows"}));
  EXPECT_TRUE(throws([&] { split.gather(buffer<int>(rt, 6), buffer<int, 2>(rt, {4 * r.size, 2})); }, {"of 4 bytes"}));
}

}  // namespace
}  // namespace sluice::test
