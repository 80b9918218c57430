#include <sluice/pipeline.hpp>

#include "parts.hpp"

namespace released {
namespace {

void sum_neighbours(sluice::buffer<int>& in, sluice::buffer<int>& out) {
  sluice::for_each(
      out.size(), [] SLUICE_FN(index_t i, view<const int> x, view<int> y) { y[i] = x[i] + x[i + 1] + x[i + 2]; }, in,
      out);
}

void number_pairs(sluice::buffer<int>& in, sluice::buffer<index_t>& out, sluice::chunk part) {
  sluice::for_each(
      part.items,
      [] SLUICE_FN(index_t i, const int* x, index_t* y, index_t first) {
        y[i] = 100 * (first + i) + x[2 * i] + x[2 * i + 1];
      },
      in, out, part.first_item);
}

/// Gives 1 to 6, one at a time.
struct one_to_six {
  int last = 0;
  std::size_t operator()(std::span<int> room) {
    if (last == 6) return 0;
    room[0] = ++last;
    return 1;
  }
};

}  // namespace

void check_pipelines() {
  const sluice::runtime rt;
  const sluice::item_sizes pairs{2, 1};
  EXPECT(pairs.in == 2 && pairs.out == 1 && sluice::item_sizes(3).in == 3 && sluice::item_sizes(3).out == 3);
  index_t done = 0;
  const sluice::pipeline_options overlapping{
      .chunk_items = 2, .overlap_before = 1, .overlap_after = 1, .progress = [&done](index_t items) { done = items; }};

  const ints in{1, 2, 3, 4, 5, 6};
  ints sums(6);
  indices numbered(3);
  sluice::pipeline(in, sums, 1, sum_neighbours, overlapping);
  sluice::pipeline(rt, in, numbered, pairs, number_pairs);
  EXPECT(sums == ints{3, 6, 9, 12, 15, 11} && done == 6 && numbered == indices{3, 107, 211});

  ints sunk_sums;
  indices sunk_numbers;
  sluice::pipeline<int>(
      one_to_six{}, [&](std::span<const int> part) { sunk_sums.insert(sunk_sums.end(), part.begin(), part.end()); }, 1,
      sum_neighbours, overlapping);
  sluice::pipeline<int, index_t>(
      rt, one_to_six{},
      [&](std::span<const index_t> part) { sunk_numbers.insert(sunk_numbers.end(), part.begin(), part.end()); }, {2, 1},
      number_pairs, {.chunk_items = 2});
  EXPECT(sunk_sums == sums && sunk_numbers == numbered);
}

}  // namespace released
