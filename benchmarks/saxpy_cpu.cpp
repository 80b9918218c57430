#include "saxpy.hpp"

namespace bench {
namespace {

// Both variants work on vectors that one thread filled, so that they meet the same pages.
void with_sluice(benchmark::State& state) {
  const sluice::runtime cpu({.device = sluice::device::cpu});
  const std::vector<float> x = saxpy_input();
  std::vector<float> y = x;
  const auto in = sluice::borrow(cpu, x);
  const auto out = sluice::borrow(cpu, y);
  const auto saxpy = [](index_t i, float a, view<const float> u, view<float> v) { v[i] += a * u[i]; };
  run_saxpy(
      state, [&] { sluice::for_each(saxpy_items, saxpy, saxpy_factor, in, out); }, [&] { out.wait(); },
      [&] { return std::span(y); });
}

void with_openmp(benchmark::State& state) {
  const std::vector<float> x = saxpy_input();
  std::vector<float> y = x;
  const auto pass = [u = x.data(), v = y.data()] {
#pragma omp parallel for simd
    for (index_t i = 0; i < saxpy_items; ++i) v[i] += saxpy_factor * u[i];
  };
  run_saxpy(state, pass, [] {}, [&] { return std::span(y); });
}

const registrar saxpy([] {
  const std::string name = "saxpy_cpu/" + std::to_string(saxpy_items);
  add(name + "/sluice", needs::nothing, with_sluice)->UseRealTime()->Iterations(60);
  add(name + "/openmp", needs::nothing, with_openmp)->UseRealTime()->Iterations(60);
});

}  // namespace
}  // namespace bench
