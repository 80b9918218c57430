// iterate takes a loop of for_each stages as a whole, so it can keep the data on the chip from step to step.
#include <cstdio>
#include <sluice/loop/iterate.hpp>
#include <sluice/sluice.hpp>

using sluice::index_t, sluice::view;

int main() {
  constexpr index_t side = 33;
  const sluice::buffer<double, 2> plate({side, side});
  sluice::fill(plate.slice(0, 1), 100.0);  // One hot edge, and three cold ones
  const sluice::buffer<double, 2> next = plate.clone();

  const auto relax = [] SLUICE_FN(index_t i, index_t j, view<const double, 2> u, view<double, 2> v) {
    v(i, j) = 0.25 * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1));
  };

  // reach(1) promises that the stage writes only at its own index, and reads at most 1 away. That allows temporal
  // blocking: a tile takes several steps in shared memory, or in the CPU's cache.
  const sluice::range inside(1, side - 1);
  sluice::iterate(3000, sluice::stage({inside, inside}, relax, plate, next).reach(1), sluice::swap_stage(plate, next));

  // By symmetry, the centre settles at the mean of the four edges.
  std::printf("the centre is at %.2f degrees\n", plate.to_vector()[side * side / 2]);
  return 0;
}
