#include "cavity/flow.hpp"

#include <algorithm>
#include <cmath>

namespace cavity {

double time_step_of(const problem& given) {
  const double h = 1 / static_cast<double>(given.grid - 1);
  const double for_diffusion = 0.9 * given.reynolds * h * h / 4;
  // Central differences need dt < 2 / Re speed^2, and but for a thin layer at the lid speed^2 is under a half.
  const double for_advection = std::min(4 / given.reynolds, h);
  return given.time_step.value_or(std::min(for_diffusion, for_advection));
}

velocity velocity_of(const field& psi) {
  const index_t last = psi.side - 1;
  const double two_h = psi.place(2);
  velocity flow{.u = {psi.side, {}}, .v = {psi.side, {}}};
  for (index_t i = 0; i <= last; ++i) {
    for (index_t j = 0; j <= last; ++j) {
      const bool is_wall = i == 0 || i == last || j == 0 || j == last;
      const double wall_speed = i == last ? 1 : 0;
      flow.u.values.push_back(is_wall ? wall_speed : (psi(i + 1, j) - psi(i - 1, j)) / two_h);
      flow.v.values.push_back(is_wall ? 0 : (psi(i, j - 1) - psi(i, j + 1)) / two_h);
    }
  }
  return flow;
}

}  // namespace cavity
