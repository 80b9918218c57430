// Buffers hold data on the device, and for_each runs a function for every index.
#include <cstdio>
#include <sluice/sluice.hpp>
#include <vector>

using sluice::index_t, sluice::view;

int main() {
  const std::vector<float> prices{2, 4, 6, 8};
  const sluice::buffer<float> x(prices);    // A copy, on the GPU if there is one
  const sluice::buffer<float> y(x.size());  // Zeros
  const sluice::scalar<int> large(0);       // One value, also on the device

  // The call returns at once. Its parameters tell Sluice that the task reads x and writes y: const means read.
  const auto scale = []
      SLUICE_FN(index_t i, float factor, view<const float> from, view<float> to) { to[i] = factor * from[i]; };
  sluice::for_each(x.size(), scale, 1.5f, x, y);

  // This task reads y, so it runs after the first. Its indices run in parallel, so they count with an atomic.
  const auto count_large = [] SLUICE_FN(index_t i, view<const float> values, int& count) {
    if (values[i] > 5) sluice::atomic_add(count, 1);
  };
  sluice::for_each(y.size(), count_large, y, large);

  // Only reading a result waits. Nothing needs freeing.
  for (const float value : y.to_vector()) std::printf("%g ", value);
  std::printf("of which %d are above 5\n", large.get());
  return 0;
}
