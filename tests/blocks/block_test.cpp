// Blocks as data.
#include <sluice/algorithm.hpp>
#include <sluice/loop.hpp>

#include "support/gate.hpp"

namespace sluice::test {
namespace {

using ints = std::vector<int>;

buffer<int, 2> numbered(const runtime& rt, index_t rows, index_t cols) {
  return buffer<int>(rt, iota(rows * cols)).reshape(rows, cols);
}

struct add_to_cell {
  SLUICE_FN void operator()(index_t i, index_t j, view<int, 2> x, int amount) const { x(i, j) += amount; }
};

struct negate_column {
  SLUICE_FN void operator()(index_t i, int* first, index_t leading) const { first[i * leading] *= -1; }
};

struct twice {
  SLUICE_FN int operator()(int value) const { return 2 * value; }
};

struct number_cell {
  SLUICE_FN void operator()(index_t f, view<int, 4> x) const { x(f, 1, 2, 3) = static_cast<int>(f) + 1; }
};

BACKEND_TEST(blocks, bind_to_views_from_zero_and_to_pointers) {
  const auto a = numbered(rt, 3, 4);
  const block<int, 2> inner = a.block({1, 3}, {1, 4});
  EXPECT_EQ(inner.extent(0), 2);
  EXPECT_EQ(inner.stride(0), 4);
  EXPECT_EQ(inner.stride(1), 1);
  for_each({2, 3}, add_to_cell{}, inner, 100);
  for_each(2, negate_column{}, inner.block({0, 2}, {2, 3}), inner.stride(0));
  EXPECT_EQ(a.to_vector(), (ints{0, 1, 2, 3, 4, 105, 106, -107, 8, 109, 110, -111}));

  const scalar<int> found(rt);
  on_host([](view<const int, 2> gaps, view<const int, 2> rows,
             int& out) { out = gaps.data() == nullptr ? *rows.data() : -1; },
          inner, a.block({1, 3}, {0, 4}), found);
  EXPECT_EQ(found.get(), 4);
}

BACKEND_TEST(blocks, outside_their_buffer_throw_with_both_shapes) {
  const auto a = numbered(rt, 3, 4);
  EXPECT_TRUE(throws([&] { (void)a.block({1, 3}, {2, 5}); }, {line(__LINE__), "[1, 3) x [2, 5)", "2 x 3", "3 x 4"}));
  EXPECT_TRUE(throws([&] { (void)a.block({-1, 1}, {0, 1}); }, {"[-1, 1)"}));
  EXPECT_TRUE(throws([&] { (void)a.block({2, 1}, {0, 1}); }, {"[2, 1)"}));
  EXPECT_TRUE(throws([&] { (void)a.block({0, 2}, {0, 2}).block({0, 3}, {0, 1}); }, {"3 x 1", "within 2 x 2"}));
  EXPECT_TRUE(throws([&] { copy(a.block({0, 2}, {0, 2}), a.block({0, 1}, {0, 3})); }, {"4 elements", "3"}));
  const auto none = a.block({3, 3}, {1, 2});
  fill(none, 1);
  EXPECT_EQ(none.to_vector(), ints());
  EXPECT_EQ(a.to_vector(), iota(12));
}

BACKEND_TEST(blocks, whose_rows_interleave_do_not_wait_for_each_other) {
  const auto a = numbered(rt, 4, 4);
  const gate shut;
  on_host(shut.passage(), also(a.block({0, 4}, {0, 2})));
  for_each({4, 2}, add_to_cell{}, a.block({0, 4}, {2, 4}), 10);
  EXPECT_EQ(a.block({0, 4}, {3, 4}).to_vector(), (ints{13, 17, 21, 25}));
  const scalar<int> row = sum(a.slice(0, 1));
  EXPECT_FALSE(row.ready());
  EXPECT_TRUE(shut.is_shut());
  shut.open();
  EXPECT_EQ(row.get(), 26);
}

BACKEND_TEST(blocks, are_spoiled_alone) {
  const auto a = numbered(rt, 3, 3);
  const auto column = a.block({0, 3}, {1, 2});
  on_host([](view<int, 2>) { throw std::runtime_error("planned"); }, column);
  EXPECT_EQ(a.block({0, 3}, {2, 3}).to_vector(), (ints{2, 5, 8}));
  EXPECT_TRUE(throws([&] { (void)a.slice(1, 1).to_vector(); }, {"planned"}));
  fill(column, 0);
  EXPECT_EQ(a.to_vector(), (ints{0, 0, 2, 3, 0, 5, 6, 0, 8}));
}

BACKEND_TEST(blocks, are_reduced_and_transformed_row_by_row) {
  const auto a = numbered(rt, 300, 500);
  const auto part = a.block({10, 290}, {7, 400});
  std::int64_t total = 0;
  for (int i = 10; i < 290; ++i) {
    for (int j = 7; j < 400; ++j) total += 500 * i + j;
  }
  EXPECT_EQ(reduce(part, std::int64_t{0}, plus{}).get(), total);
  EXPECT_EQ(argmax(part).get().index, part.size() - 1);
  const auto corner = a.block({0, 2}, {1, 3});
  EXPECT_EQ(transform(corner, twice{}).to_vector(), (ints{2, 4, 1002, 1004}));
  transform(corner, twice{}, corner);
  EXPECT_EQ(a.block({0, 2}, {0, 4}).to_vector(), (ints{0, 2, 4, 3, 500, 1002, 1004, 503}));
  EXPECT_TRUE(throws([&] { transform(corner, twice{}, a.block({1, 3}, {1, 3})); }, {"overlaps an input in 8 bytes"}));
}

template <class T>
void expect_copies_of(const runtime& rt, index_t rows, index_t cols, index_t margin) {
  std::vector<T> values(static_cast<std::size_t>(rows * cols));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(i % 251);
  const auto from = buffer<T>(rt, values).reshape(rows, cols);
  const buffer<T, 2> to(rt, {rows, cols});
  copy(from.block({0, rows}, {margin, cols}), to.block({0, rows}, {0, cols - margin}));
  fill(to.block({0, rows}, {cols - margin, cols}), T{7});
  std::vector<T> expected(values.size(), T{7});
  for (index_t i = 0; i < rows; ++i)
    std::copy_n(values.begin() + i * cols + margin, cols - margin, expected.begin() + i * cols);
  EXPECT_TRUE(to.to_vector() == expected) << rows << " x " << cols << " of " << sizeof(T);
}

BACKEND_TEST(blocks, are_copied_and_filled_at_any_alignment) {
  for (const index_t rows : {2, 700}) {
    for (const auto& [cols, margin] :
         std::vector<std::pair<int, int>>{{2, 1}, {37, 3}, {64, 16}, {2048, 1024}, {2051, 2}}) {
      expect_copies_of<unsigned char>(rt, rows, cols, margin);
      expect_copies_of<float>(rt, rows, cols, margin);
      expect_copies_of<double>(rt, rows, cols, margin);
    }
  }
}

BACKEND_TEST(blocks, of_a_large_borrow_leave_the_gaps_to_the_caller) {
  constexpr index_t side = 1500;
  ints memory = iota(side * side);
  ints expected = memory;
  const auto lent = borrow(rt, memory);
  const auto left = lent.reshape(side, side).block({0, side}, {0, 700});
  for_each({side, 700}, add_to_cell{}, left, 1);
  on_host([](view<int, 2> x) { x(side - 1, 699) = 0; }, left);
  left.wait();
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] += i % side < 700 ? 1 : 0;
  expected[(side - 1) * side + 699] = 0;
  EXPECT_TRUE(memory == expected);
}

BACKEND_TEST(blocks, are_arguments_of_stages) {
  const auto a = numbered(rt, 2, 3);
  iterate(5, stage({2, 2}, add_to_cell{}, a.block({0, 2}, {1, 3}), 10));
  EXPECT_EQ(a.to_vector(), (ints{0, 51, 52, 3, 54, 55}));
}

BACKEND_TEST(blocks, are_checked_without_their_gaps) {
  const runtime own = make_runtime(on, {.check = true});
  const error_log log(own);
  const buffer<int, 2> a(own, {4, 4}, no_init);
  const auto left = a.block({0, 4}, {0, 2});
  fill(left, 1);
  EXPECT_EQ(sum(left).get(), 8);
  own.wait();
  EXPECT_EQ(log.texts().size(), 0);
  (void)max(a.block({0, 4}, {1, 3})).get();
  own.wait();
  EXPECT_EQ(log.texts().size(), 1);
  on_host([](view<const int, 2> x) { const_cast<int&>(x(3, 1)) = 5; }, left);
  own.wait();
  EXPECT_EQ(log.texts().size(), 2);
}

BACKEND_TEST(rank_four, is_indexed_sliced_and_cut) {
  const buffer<int, 4> u(rt, {2, 3, 4, 5});
  for_each(2, number_cell{}, u);
  EXPECT_EQ(u.size(), 120);
  EXPECT_EQ(u.to_vector()[60 + 20 + 10 + 3], 2);
  EXPECT_EQ(sum(u.slice(1, 1)).get(), 2);
  EXPECT_EQ(u.block({0, 2}, {1, 2}, {2, 3}, {2, 4}).to_vector(), (ints{0, 1, 0, 2}));
}

BACKEND_TEST(copy, takes_a_host_range_at_once) {
  for (const index_t count : {3, 5'000'000}) {
    const buffer<int> x(rt, count);
    const gate shut;
    shut.hold(x);
    ints values = iota(count, 5);
    copy(values, x);
    std::ranges::fill(values, 0);
    EXPECT_TRUE(shut.is_shut());
    shut.open();
    EXPECT_TRUE(x.to_vector() == iota(count, 5));
  }
  EXPECT_TRUE(throws([&] { copy(ints(2), buffer<int>(rt, 3)); }, {line(__LINE__), "2 elements", "3"}));
}

}  // namespace
}  // namespace sluice::test
