// Algorithms whose results are sequences.
#include <sluice/algorithm.hpp>
#include <sluice/algorithm/histogram.hpp>
#include <sluice/algorithm/scan.hpp>
#include <sluice/algorithm/select.hpp>
#include <sluice/algorithm/sort.hpp>
#include <sluice/algorithm/transform.hpp>

#include "parts.hpp"

namespace released {
namespace {

struct descending {
  SLUICE_FN bool operator()(int a, int b) const { return a > b; }
};

struct above_two {
  SLUICE_FN bool operator()(int v) const { return v > 2; }
};

void element_by_element() {
  const sluice::buffer<int> x(3, sluice::no_init);
  const sluice::buffer<int> y(3, sluice::no_init);
  sluice::iota(x);
  sluice::iota(y, 5);
  EXPECT(x.to_vector() == ints{0, 1, 2} && y.to_vector() == ints{5, 6, 7});
  sluice::iota(y, 10, 20);

  const auto twice = [] SLUICE_FN(int v) { return 2 * v; };
  const auto minus = [] SLUICE_FN(int a, int b) { return a - b; };
  EXPECT(sluice::transform(x, twice).to_vector() == ints{0, 2, 4});
  EXPECT(sluice::transform(y, x, minus).to_vector() == ints{10, 29, 48});
  sluice::transform(x, twice, x);
  sluice::transform(y, x, minus, y);
  EXPECT(y.to_vector() == ints{10, 28, 46});

  const sluice::scalar<index_t> two(2);
  const auto set = [] SLUICE_FN(int& v, int to) { v = to; };
  sluice::for_each(y, set, 1);
  sluice::for_each(sluice::discard(x), set, 3);
  sluice::for_each(sluice::counted{x, two}, set, 4);
  sluice::for_each(two, [] SLUICE_FN(index_t i, int* v) { v[i] += 5; }, y);
  EXPECT(x.to_vector() == ints{4, 4, 3} && y.to_vector() == ints{6, 6, 1});
  const sluice::scalar<int> total;
  sluice::for_each(sluice::reads(x), [] SLUICE_FN(const int& v, int& sum) { sluice::atomic_add(sum, v); }, total);
  EXPECT(total.get() == 11);
}

void scans(const sluice::buffer<int>& x) {
  const sluice::buffer<int> out(5);
  EXPECT(sluice::inclusive_scan(x).to_vector() == ints{3, 4, 8, 9, 14});
  EXPECT(sluice::exclusive_scan(x).to_vector() == ints{0, 3, 4, 8, 9});
  sluice::inclusive_scan(x, out);
  EXPECT(out.to_vector() == ints{3, 4, 8, 9, 14});
  sluice::inclusive_scan(x, sluice::maximum{}, out);
  EXPECT(out.to_vector() == ints{3, 3, 4, 4, 5});
  sluice::exclusive_scan(x, 10, out);
  EXPECT(out.to_vector() == ints{10, 13, 14, 18, 19});
  sluice::exclusive_scan(x, 2, sluice::maximum{}, out);
  EXPECT(out.to_vector() == ints{2, 3, 3, 4, 4});
}

void sorts(const sluice::buffer<int>& x) {
  const sluice::buffer<int> sorted = x.clone();
  sluice::sort(sorted);
  EXPECT(sorted.to_vector() == ints{1, 1, 3, 4, 5});
  sluice::sort(sorted, descending{});
  EXPECT(sorted.to_vector() == ints{5, 4, 3, 1, 1});

  const sluice::buffer<int> keys = x.clone();
  const sluice::buffer<int> values(ints{0, 1, 2, 3, 4});
  sluice::sort_by_key(keys, values);
  EXPECT(keys.to_vector() == ints{1, 1, 3, 4, 5} && values.to_vector() == ints{1, 3, 0, 2, 4});
  sluice::sort_by_key(keys, values, descending{});
  EXPECT(values.to_vector() == ints{4, 2, 0, 1, 3});
}

void selections(const sluice::buffer<int>& x) {
  const sluice::buffer<int> keys(ints{7, 7, 8, 7, 7});
  EXPECT(sluice::copy_if(x, above_two{}).to_vector() == ints{3, 4, 5});
  EXPECT(sluice::unique(keys).to_vector() == ints{7, 8, 7});
  const sluice::counted<int> out{.items = sluice::buffer<int>(5), .count = sluice::scalar<index_t>()};
  sluice::copy_if(x, above_two{}, out);
  EXPECT(out.count.get() == 3 && out.items.to_vector() == ints{3, 4, 5, 0, 0});
  sluice::unique(keys, out);
  EXPECT(out.to_vector() == ints{7, 8, 7});

  const sluice::keyed<int, int> runs = sluice::reduce_by_key(keys, x);
  EXPECT(sluice::counted{runs.keys, runs.count}.to_vector() == ints{7, 8, 7});
  EXPECT(sluice::counted{runs.values, runs.count}.to_vector() == ints{4, 4, 6});
  sluice::reduce_by_key(keys, x, sluice::maximum{}, runs);
  EXPECT(sluice::counted{runs.values, runs.count}.to_vector() == ints{3, 4, 5});
}

void histograms(const sluice::buffer<int>& x) {
  EXPECT(sluice::histogram(x, 2, 0, 4).to_vector() == indices{2, 2});
  const sluice::buffer<index_t> out(2);
  sluice::histogram(sluice::counted{x, sluice::scalar<index_t>(3)}, 2, 0, 4, out);
  EXPECT(out.to_vector() == indices{1, 2});
}

}  // namespace

void check_algorithms() {
  const sluice::buffer<int> x(ints{3, 1, 4, 1, 5});
  element_by_element();
  scans(x);
  sorts(x);
  selections(x);
  histograms(x);
}

}  // namespace released
