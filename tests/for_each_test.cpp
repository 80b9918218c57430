#include <algorithm>
#include <numeric>

#include "support/gate.hpp"

namespace sluice::test {
namespace {

using ints = std::vector<int>;

BACKEND_TEST(for_each, visits_each_index_once) {
  for (const index_t size : {0, 1, 255, 257, 65'536, 65'537, 9'000'011}) {
    const buffer<int> x(rt, size);
    sluice::for_each(size, [] SLUICE_FN(index_t i, view<int> v) { v[i] += static_cast<int>(i); }, x);
    EXPECT_TRUE(x.to_vector() == iota(size)) << size;
  }
}

BACKEND_TEST(for_each, takes_ranges_in_up_to_three_dimensions) {
  const buffer<int> row(rt, 5);
  sluice::for_each(range(-1, 2), [] SLUICE_FN(int i, int* v) { v[i + 2] = i + 10; }, row);
  EXPECT_EQ(row.to_vector(), (ints{0, 9, 10, 11, 0}));

  const buffer<int, 2> grid(rt, {3, 4});
  sluice::for_each({{1, 3}, range(1, 3)}, [] SLUICE_FN(int i, int j, view<int, 2> v) { v(i, j) += 10 * i + j; }, grid);
  EXPECT_EQ(grid.to_vector(), (ints{0, 0, 0, 0, 0, 11, 12, 0, 0, 21, 22, 0}));

  const buffer<int, 3> cube(rt, {37, 41, 43});
  sluice::for_each(
      {37, 41, 43}, [] SLUICE_FN(int i, int j, int k, view<int, 3> v) { v(i, j, k) += (i * 41 + j) * 43 + k; }, cube);
  sluice::for_each({37, 0, 43}, [] SLUICE_FN(int, int, int, view<int, 3> v) { v(0, 0, 0) = -1; }, cube);
  EXPECT_EQ(cube.to_vector(), iota(cube.size()));
}

GPU_TEST(for_each, visits_each_index_once_when_blocks_come_in_waves) {
  const auto count_visit = [] SLUICE_FN(index_t i, index_t j, view<int, 2> visits) { atomic_add(visits(i, j), 1); };
  for (const index_t rows : {2903, 7001, 50'021}) {
    constexpr index_t columns = 3001;
    const buffer<int, 2> visits(rt, {rows, columns});
    sluice::for_each({rows, columns}, count_visit, visits);
    EXPECT_EQ(std::ranges::count(visits.to_vector(), 1), rows * columns);
  }
}

/// Reads back what it has written if both views are of the same cells.
struct write_between_reads {
  SLUICE_FN void operator()(index_t i, index_t j, view<const int, 2> in, view<int, 2> out, const int& more) const {
    out(i, j) = in(i, j) + more;
    out(i, j) += in(i, j);
  }
};

BACKEND_TEST(for_each, sees_its_own_writes_through_an_input_of_the_same_cells) {
  constexpr index_t side = 1500;
  const scalar<int> more(rt, 5);
  const buffer<int, 2> x(rt, {side, side});
  const buffer<int, 2> y(rt, {side, side});
  fill(x, 1);
  sluice::for_each({side, side}, write_between_reads{}, x, y, more);
  sluice::for_each({side, side}, write_between_reads{}, x, x, more);
  EXPECT_EQ(std::ranges::count(y.to_vector(), 7), side * side);
  EXPECT_EQ(std::ranges::count(x.to_vector(), 12), side * side);
}

struct weigh_neighbours {
  SLUICE_FN void operator()(index_t i, index_t j, index_t k, view<const int, 3> in, view<int, 3> out) const {
    out(i, j, k) += in(i - 1, j, k) + 2 * in(i + 1, j, k) + 3 * in(i, j - 1, k) + 4 * in(i, j, k + 1);
  }
};

BACKEND_TEST(for_each, sweeps_a_stencil_over_the_inside_of_a_large_box) {
  for (const auto& [planes, rows, columns] :
       std::vector<std::array<index_t, 3>>{{131, 128, 128}, {1001, 45, 43}, {5, 700, 513}}) {
    const ints before = iota(planes * rows * columns);
    const auto in = buffer<int>(rt, before).reshape(planes, rows, columns);
    const buffer<int, 3> out(rt, {planes, rows, columns});
    sluice::for_each({range(1, planes - 1), range(1, rows), columns - 1}, weigh_neighbours{}, in, out);
    ints expected(before.size());
    for (index_t cell = 0; cell < out.size(); ++cell) {
      const index_t i = cell / columns / rows;
      const index_t j = cell / columns % rows;
      if (i == 0 || i == planes - 1 || j == 0 || cell % columns == columns - 1) continue;
      weigh_neighbours{}(i, j, cell % columns, {before.data(), planes, rows, columns},
                         {expected.data(), planes, rows, columns});
    }
    EXPECT_TRUE(out.to_vector() == expected) << planes;
  }
}

GPU_TEST(for_each, counts_past_32_bits) {
  constexpr index_t rows = 70'001;
  const scalar<index_t> last(rt);
  const auto note = [] SLUICE_FN(index_t i, index_t j, index_t & found) {
    if (i == rows - 1 && j >= rows - 2) atomic_add(found, i * rows + j);
  };
  sluice::for_each({rows, rows}, note, last);
  EXPECT_EQ(last.get(), 2 * rows * rows - 3);
}

BACKEND_TEST(for_each, refuses_bad_ranges) {
  const buffer<int> x(rt, 1);
  const auto narrow = [] SLUICE_FN(int, int*, short) {};
  const auto plane = [] SLUICE_FN(index_t, index_t, int*) {};
  EXPECT_TRUE(throws([&] { sluice::for_each(-4, narrow, x, 1); }, {"for_each", "-4", line(__LINE__)}));
  EXPECT_TRUE(throws([&] { sluice::for_each(range(5, 4), narrow, x, 1); }, {"from 5 to 4"}));
  EXPECT_TRUE(throws([&] { sluice::for_each(index_t{1} << 32, narrow, x, 1); }, {"4294967295", "32-bit"}));
  EXPECT_TRUE(throws([&] { sluice::for_each(1, narrow, x, 70'000); }, {"70000", "16-bit"}));
  EXPECT_TRUE(throws([&] { sluice::for_each({index_t{1} << 32, index_t{1} << 32}, plane, x); }, {"overflows"}));
}

BACKEND_TEST(for_each, copies_arguments_and_captures_when_submitted) {
  const scalar<int> total(rt);
  const buffer<int> held_data(rt, 1);
  const gate held;
  held.hold(held_data);
  for (int step = 0; step < 100; ++step) {
    sluice::for_each(
        1, [step] SLUICE_FN(index_t, int& sum, const int& same) { sum += step + same; }, total, step, also(held_data));
  }
  held.open();
  EXPECT_EQ(total.get(), 2 * 4950);
}

struct alignas(64) wide {
  int values[300];
};

BACKEND_TEST(for_each, takes_large_and_aligned_arguments) {
  const buffer<int> x(rt, 300);
  wide table{};
  std::iota(std::begin(table.values), std::end(table.values), 0);
  for (int part = 0; part < 3; ++part) {
    sluice::for_each(
        100, [] SLUICE_FN(index_t i, int* out, const wide& from, int k) { out[i] = from.values[100 * k + i]; },
        x.slice(100 * part, 100), table, part);
  }
  EXPECT_EQ(x.to_vector(), iota(300));
}

struct scale_any {
  template <class To, class From, class Factor>
  SLUICE_FN void operator()(index_t i, To to, From from, Factor& by) const {
    to[i] = from[i] * by;
  }
};

BACKEND_TEST(for_each, takes_a_templated_functor) {
  const buffer<int> from(rt, iota(3));
  const buffer<int> to(rt, 3);
  sluice::for_each(3, scale_any{}, to, reads(from), reads(scalar<int>(rt, 5)));
  EXPECT_EQ(to.to_vector(), (ints{0, 5, 10}));
}

struct fields {
  const int* in;
  int* out[2];
  const int* offset;
  int count;
};

BACKEND_TEST(for_each, infers_reads_from_const) {
  const buffer<int> x(rt, iota(4));
  const scalar<int> offset(rt, 100);
  const gate reader;
  on_host(reader.passage(), also(reads(x)), also(reads(offset)));
  const buffer<int> y(rt, 8);
  sluice::for_each(
      4, [] SLUICE_FN(index_t i, fields p) { p.out[0][i] = p.out[1][i] = p.in[i] + *p.offset + p.count; },
      pack<fields>(x, y.slice(0, 4), y.slice(4, 4), offset, x.size()));
  sluice::for_each(
      4,
      []
      SLUICE_FN(index_t i, int* out, view<const int> a, int* b, const int& c, int d) { out[i] += a[i] + b[i] + c + d; },
      y, x, reads(x), offset, offset);
  EXPECT_EQ(y.to_vector(), (ints{304, 307, 310, 313, 104, 105, 106, 107}));
  EXPECT_TRUE(reader.is_shut());
}

BACKEND_TEST(for_each, shares_launches_among_independent_tasks) {
  constexpr int tasks = 1500;
  const buffer<int> x(rt, tasks * (tasks + 1) / 2);
  const gate held;
  held.hold(x);
  for (int k = 0; k < tasks; ++k) add(x.slice(k * (k + 1) / 2, k + 1), k);
  const runtime_stats before = rt.stats();
  held.open();
  ints expected;
  for (int k = 0; k < tasks; ++k) expected.insert(expected.end(), static_cast<std::size_t>(k) + 1, k);
  EXPECT_TRUE(x.to_vector() == expected);
  EXPECT_GE(rt.stats().coalesced_tasks - before.coalesced_tasks, tasks);
  EXPECT_LE(rt.stats().launches - before.launches, 4);
}

constexpr index_t lowest_index = std::numeric_limits<index_t>::min();
constexpr index_t highest_index = std::numeric_limits<index_t>::max();

/// Counts the calls for each index of a box, and in the last element those outside it.
struct count_visits {
  index_t first;
  index_t length;

  SLUICE_FN void operator()(index_t i, view<int> visits) const { count({i}, visits); }
  SLUICE_FN void operator()(index_t i, index_t j, view<int> visits) const { count({i, j}, visits); }
  SLUICE_FN void operator()(index_t i, index_t j, index_t k, view<int> visits) const { count({i, j, k}, visits); }

  template <int N>
  SLUICE_FN void count(const index_t (&indices)[N], view<int> visits) const {
    index_t at = 0;
    bool is_inside = true;
    for (const index_t each : indices) {
      is_inside = is_inside && each >= first && each < first + length;
      at = is_inside ? at * length + (each - first) : visits.size() - 1;
    }
    atomic_add(visits[at], 1);
  }
};

BACKEND_TEST(for_each, visits_each_index_once_at_the_ends_of_the_integers) {
  for (const index_t length : {10, 70}) {
    for (const index_t last : {highest_index, lowest_index + length, index_t{5}, (index_t{1} << 31) - 1,
                               index_t{1} << 31, (index_t{1} << 32) + 5}) {
      SCOPED_TRACE(last);
      const range each(last - length, last);
      const count_visits count{each.first, length};
      const std::array visits{buffer<int>(rt, length + 1), buffer<int>(rt, length * length + 1),
                              buffer<int>(rt, length * length * length + 1)};
      sluice::for_each(each, count, visits[0]);
      sluice::for_each({each, each}, count, visits[1]);
      sluice::for_each({each, each, each}, count, visits[2]);
      for (const buffer<int>& got : visits) {
        ints expected(static_cast<std::size_t>(got.size()), 1);
        expected.back() = 0;
        EXPECT_TRUE(got.to_vector() == expected) << got.size();
      }
    }
  }
  const buffer<int> calls(rt, 1);
  sluice::for_each(range(lowest_index, lowest_index), [] SLUICE_FN(int /*i*/, int* count) { ++*count; }, calls);
  EXPECT_EQ(calls.to_vector()[0], 0);
  EXPECT_TRUE(throws([&] { sluice::for_each(range(lowest_index, highest_index), count_visits{}, calls); }, {"length"}));
}

template <class T>
struct exercise_atomics {
  SLUICE_FN void operator()(index_t i, view<T> v) const {
    const auto value = static_cast<T>(i);
    atomic_add(v[0], 2);
    atomic_sub(v.data(), 1);
    atomic_min(v[1], value + 3);
    atomic_max(v[2], value);
    atomic_add(v[4], atomic_exchange(v[3], value));
    if (atomic_compare_exchange(v[5], 9, 1) == 9) atomic_add(v[5], 1);
    if constexpr (std::is_integral_v<T>) {
      atomic_or(v[6], value);
      atomic_xor(v[7], value);
      atomic_and(v[8], value | 1);
    }
  }
};

template <class T>
void check_atomics(const runtime& rt) {
  const buffer<T> v(rt, std::vector<T>(9, 9));
  sluice::for_each(2000, exercise_atomics<T>{}, v);
  const std::vector<T> got = v.to_vector();
  EXPECT_EQ((std::vector<T>{got[0], got[1], got[2], got[3] + got[4], got[5]}),
            (std::vector<T>{2009, 3, 1999, 1'999'018, 2}));
  if constexpr (std::is_integral_v<T>) {
    EXPECT_EQ((std::vector<T>{got[6], got[7], got[8]}), (std::vector<T>{2047, 9, 1}));
  }
}

BACKEND_TEST(atomics, work_for_every_number_type) {
  check_atomics<int>(rt);
  check_atomics<unsigned>(rt);
  check_atomics<std::int64_t>(rt);
  check_atomics<std::uint64_t>(rt);
  check_atomics<float>(rt);
  check_atomics<double>(rt);
}

}  // namespace
}  // namespace sluice::test
