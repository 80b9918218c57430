// A plain loop needs no annotation. Once its tasks have repeated, Sluice issues many steps as one CUDA graph.
#include <cstdio>
#include <sluice/sluice.hpp>
#include <utility>

using sluice::index_t, sluice::view;

int main() {
  sluice::buffer<double> rod(1001);
  sluice::buffer<double> next(1001);
  sluice::fill(rod.slice(500, 1), 100.0);
  const auto diffuse = []
      SLUICE_FN(index_t i, view<const double> u, view<double> v) { v[i] = 0.5 * u[i] + 0.25 * (u[i - 1] + u[i + 1]); };

  // Handles may be swapped, and values may change from step to step. A wait in the loop would end the graph.
  for (int step = 0; step < 5000; ++step) {
    sluice::for_each(sluice::range(1, 1000), diffuse, rod, next);
    std::swap(rod, next);
  }
  std::printf("the middle is at %.4f degrees\n", rod.to_vector()[500]);

  // Only pending tasks can be replayed, so the count depends on how far this thread ran ahead of the device.
  const sluice::runtime_stats stats = sluice::default_runtime().stats();
  std::printf("%ld of %ld tasks were replayed\n", stats.replayed_tasks, stats.tasks);
  return 0;
}
