// on_host runs ordinary code on a worker thread when its data is ready, so output does not stall the device.
#include <cstdio>
#include <sluice/sluice.hpp>
#include <span>

using sluice::index_t, sluice::view;

int main() {
  const sluice::buffer<int> counts(1000);
  sluice::fill(counts, 1);
  const auto triple = [] SLUICE_FN(index_t i, view<int> values) { values[i] *= 3; };
  const auto print = [](int step, std::span<const int> values) { std::printf("step %d: %d\n", step, values.front()); };

  // Sluice cannot see that the host tasks share standard output. A token that each names keeps them in order.
  const sluice::token output;
  for (int step = 1; step <= 3; ++step) {
    sluice::for_each(counts.size(), triple, counts);
    // The host task reads a clone, so the next step need not wait for it. The clone lives until the task has ended.
    sluice::on_host(print, step, counts.clone(), sluice::also(output));
  }
  output.wait();
  return 0;
}
