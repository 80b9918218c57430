// Sluice shares names with Thrust's algorithms, and lookup must never take a call meant for the other.
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/fill.h>
#include <thrust/for_each.h>
#include <thrust/reduce.h>
#include <thrust/swap.h>

#include <cstdio>
#include <sluice/algorithm.hpp>

namespace {

// The elements are Sluice's, so that its functions are candidates inside Thrust as well.
sluice::index_t by_thrust() {
  using namespace sluice;
  using namespace thrust;
  using part = view<int>;
  int values[12] = {};
  part from[4];
  part to[4];
  const auto join = [] SLUICE_FN(part a, part b) { return part(b.data(), a.size() + b.size()); };
  fill(seq, from, from + 4, part(values, 2));
  for_each(seq, from, from + 4, [] SLUICE_FN(part & each) { each = part(each.data(), each.size() + 1); });
  copy(seq, from, from + 4, to);
  swap(from[0], to[0]);
  return reduce(seq, to, to + 4, part(), join).size();
}

int by_sluice() {
  using namespace sluice;
  using namespace thrust;
  const buffer<int> x(3);
  buffer<int> y(3);
  buffer<int> z;
  fill(x, 5);
  for_each(x.size(), [] SLUICE_FN(index_t i, view<int> values) { ++values[i]; }, x);
  copy(x, y);
  swap(y, z);
  const std::vector<int> values = z.to_vector();
  return reduce(values.data(), values.data() + values.size());
}

}  // namespace

int main() { std::printf("thrust %d, sluice %d\n", static_cast<int>(by_thrust()), by_sluice()); }
