// repeat_until runs a loop until the device says that it is done, with no visit to the host between steps.
#include <cmath>
#include <cstdio>
#include <sluice/loop/repeat_until.hpp>
#include <sluice/sluice.hpp>
#include <vector>

using sluice::index_t, sluice::view;

int main() {
  const sluice::buffer<double> squares(std::vector<double>{2, 9, 1e6});
  const sluice::buffer<double> roots = squares.clone();
  const sluice::scalar<int> unsettled;
  const sluice::scalar<bool> done;

  const auto newton_step = [] SLUICE_FN(index_t i, view<const double> a, view<double> x, int& count) {
    x[i] = (x[i] + a[i] / x[i]) / 2;
    if (std::abs(x[i] * x[i] - a[i]) > 1e-12 * a[i]) sluice::atomic_add(count, 1);
  };
  const auto judge = [] SLUICE_FN(index_t, int& count, bool& verdict) {
    verdict = count == 0;
    count = 0;
  };

  // The body is only recorded, so host values in it are fixed. Keep whatever changes in a buffer or a scalar.
  constexpr index_t most_steps = 100;
  const sluice::scalar<index_t> steps = sluice::repeat_until(done, most_steps, [&] {
    sluice::for_each(roots.size(), newton_step, squares, roots, unsettled);
    sluice::for_each(1, judge, unsettled, done);
  });

  for (const double root : roots.to_vector()) std::printf("%.6f ", root);
  std::printf("after %ld steps\n", steps.get());
  return 0;
}
