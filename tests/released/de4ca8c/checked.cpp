// Views under SLUICE_CHECKED, on the device that SLUICE_DEVICE names.
#define SLUICE_CHECKED
#include <sluice/loop.hpp>

#include "expect.hpp"

int main() {
  using namespace released;
  if (lacks_gpu()) return skipped;
  const auto shift = [] SLUICE_FN(index_t i, view<const int> from, view<int> to, int by) { to[i] = from[i + by]; };
  const sluice::buffer<int> x(ints{1, 2, 3, 4});
  const sluice::buffer<int> y(4);
  sluice::iterate(2, sluice::stage(3, shift, x, y, 1).reach(1), sluice::swap_stage(x, y));
  EXPECT(x.to_vector() == ints{3, 4, 0, 4});
  sluice::for_each(2, shift, x, y, 2);
  EXPECT(y.to_vector() == ints{0, 4, 4, 0});

  // On a GPU, such a fault may take the device with it.
  if (wants_gpu()) return 0;
  sluice::for_each(2, shift, x.slice(0, 2), y, 1);
  EXPECT(has_failed(y));
}
