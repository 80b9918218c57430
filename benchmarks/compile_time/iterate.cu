#include <sluice/loop.hpp>

int main() {
  using sluice::index_t;
  const sluice::buffer<float, 2> a({100, 100});
  const sluice::buffer<float, 2> b({100, 100});
  const sluice::range inside(1, 99);
  const auto smooth = [] SLUICE_FN(index_t i, index_t j, sluice::view<const float, 2> u, sluice::view<float, 2> v) {
    v(i, j) = 0.2F * (u(i, j) + u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1));
  };
  sluice::iterate(100, sluice::stage({inside, inside}, smooth, a, b).reach(1), sluice::swap_stage(a, b));
}
