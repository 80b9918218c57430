// Reductions of whole buffers and of segments, and their operators.
#include <cmath>
#include <sluice/algorithm/extrema.hpp>
#include <sluice/algorithm/reduce.hpp>
#include <sluice/algorithm/segmented.hpp>
#include <sluice/counted.hpp>
#include <sluice/operators.hpp>

#include "parts.hpp"

namespace released {
namespace {

using place = sluice::located<int>;

void operators() {
  EXPECT(sluice::plus{}(2, 3) == 5 && sluice::minimum{}(2, 3) == 2 && sluice::maximum{}(2, 3) == 3);
  EXPECT(sluice::minimum{}(place{1, 5}, place{1, 2}).index == 2);
  EXPECT(sluice::maximum{}(place{.value = 4, .index = 5}, place{1, 2}).value == 4);
}

void over_elements(const sluice::buffer<int>& x) {
  const sluice::scalar<int> out;
  const auto gave = [&out](const sluice::scalar<int>& result, int value) {
    return result.get() == value && out.get() == value;
  };
  const auto square = [] SLUICE_FN(int v) { return v * v; };
  const auto times = [] SLUICE_FN(int a, int b) { return a * b; };
  const sluice::plus add;
  EXPECT(sluice::reduce(x, 100, add).get() == 114 && gave(sluice::reduce(x, 1, add, out), 15));
  EXPECT(sluice::sum(x).get() == 14 && gave(sluice::sum(x, out), 14));
  EXPECT(sluice::sum(sluice::counted{x, sluice::scalar<index_t>(3)}).get() == 8);
  EXPECT(sluice::transform_reduce(x, 0, add, square).get() == 52);
  EXPECT(gave(sluice::transform_reduce(x, 1, add, square, out), 53));
  EXPECT(sluice::transform_reduce(x, x, 2, add, times).get() == 54);
  EXPECT(gave(sluice::transform_reduce(x, x, 3, add, times, out), 55));
  EXPECT(sluice::min(x).get() == 1 && gave(sluice::min(x, out), 1));
  EXPECT(sluice::max(x).get() == 5 && gave(sluice::max(x, out), 5));

  const auto is_odd = [] SLUICE_FN(int v) { return v % 2 != 0; };
  const sluice::scalar<index_t> count;
  sluice::count_if(x, is_odd, count);
  EXPECT(sluice::count_if(x, is_odd).get() == 4 && count.get() == 4);
  const sluice::scalar<place> found;
  sluice::argmin(x, found);
  EXPECT(sluice::argmin(x).get() == place{1, 1} && found.get() == place{1, 1});
  sluice::argmax(x, found);
  EXPECT(sluice::argmax(x).get() == place{5, 4} && found.get() == place{5, 4});
}

void over_indices(const sluice::buffer<int>& x) {
  const auto item = [] SLUICE_FN(index_t i, view<const int> v) { return v[i]; };
  const auto itself = [] SLUICE_FN(index_t i) { return static_cast<int>(i); };
  const sluice::plus add;
  EXPECT(sluice::transform_reduce(2, 0, add, item, x).get() == 4);
  EXPECT(sluice::transform_reduce(sluice::range(2, 5), 0, add, item, x).get() == 10);
  EXPECT(sluice::transform_reduce(sluice::scalar<index_t>(3), 0, add, item, x).get() == 8);
  EXPECT(sluice::transform_reduce(sluice::runtime(), 5, 0, add, itself).get() == 10);
  const sluice::scalar<int> out;
  sluice::transform_reduce(4, 0, add, item, x, sluice::into(out));
  EXPECT(out.get() == 9);
}

void over_segments(const sluice::buffer<int>& x) {
  const sluice::segments even = sluice::segments::uniform(2, 2);
  const sluice::segments ragged = sluice::segments::from_offsets(sluice::buffer<index_t>(indices{0, 2, 2, 5}));
  EXPECT(even.size() == 2 && ragged.size() == 3);
  const sluice::plus add;
  const sluice::buffer<int> out(3);
  sluice::segmented_reduce(x, ragged, 1, add, out);
  EXPECT(out.to_vector() == ints{5, 1, 11});
  EXPECT(sluice::segmented_reduce(x.slice(0, 4), even, 0, add).to_vector() == ints{4, 5});

  const auto negated = [] SLUICE_FN(int v) { return -v; };
  const auto weighted = [] SLUICE_FN(int v, index_t segment) { return v * static_cast<int>(segment + 1); };
  EXPECT(sluice::segmented_transform_reduce(x.slice(0, 4), even, 0, add, negated).to_vector() == ints{-4, -5});
  sluice::segmented_transform_reduce(x, ragged, 0, add, weighted, out);
  EXPECT(out.to_vector() == ints{4, 0, 30});

  const sluice::buffer<double> scores(std::vector<double>{0, 0, 1000, 1000});
  const sluice::buffer<double> logs(2);
  sluice::segmented_logsumexp(scores, even, logs);
  EXPECT(near(logs.to_vector()[0], std::log(2.0)));
  EXPECT(near(sluice::segmented_logsumexp(scores, even).to_vector()[1], 1000 + std::log(2.0)));
}

}  // namespace

void check_reductions() {
  const sluice::buffer<int> x(ints{3, 1, 4, 1, 5});
  operators();
  over_elements(x);
  over_indices(x);
  over_segments(x);
}

}  // namespace released
