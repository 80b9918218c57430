// The CPU back end beside OpenMP. Both work on memory that one thread filled.
#include <cmath>
#include <sluice/loop.hpp>
#include <vector>

#include "bench.hpp"

namespace bench {
namespace {

float smoothed(float left, float centre, float right) { return 0.25F * left + 0.5F * centre + 0.25F * right; }

constexpr auto smooth = [](index_t i, view<const float> from, view<float> to) {
  to[i] = smoothed(from[i - 1], from[i], from[i + 1]);
};

std::vector<float> rough_rod(index_t cells) {
  std::vector<float> made(static_cast<std::size_t>(cells));
  for (std::size_t i = 0; i < made.size(); ++i) made[i] = static_cast<float>(1 + i * 7919 % 101);
  return made;
}

/// Only the first cells, which no others can have reached.
void check_rod(const float* found, index_t steps) {
  constexpr index_t checked = 64;
  std::vector<float> from = rough_rod(checked + steps + 1);
  std::vector<float> to = from;
  for (index_t step = 0; step < steps; ++step, from.swap(to)) {
    for (std::size_t i = 1; i + 1 < from.size(); ++i) to[i] = smoothed(from[i - 1], from[i], from[i + 1]);
  }
  for (std::size_t i = 0; i < checked; ++i) require(std::abs(found[i] - from[i]) < 1e-3F, "the rod");
}

/// An iteration is a step. `take(u, v)` takes an even number of them, and returns when `u` has the result.
template <class Take>
void time_rod(benchmark::State& state, index_t cells, index_t steps, const Take& take) {
  std::vector<float> u = rough_rod(cells);
  std::vector<float> v = u;
  take(u, v);
  check_rod(u.data(), steps);
  while (state.KeepRunningBatch(steps)) take(u, v);
}

using rod_sweep = void (*)(const float* from, float* to, index_t cells);

void rod_with_openmp(benchmark::State& state, index_t cells, index_t steps, rod_sweep sweep) {
  time_rod(state, cells, steps, [&](std::vector<float>& u, std::vector<float>& v) {
    float* from = u.data();
    float* to = v.data();
    for (index_t step = 0; step < steps; ++step, std::swap(from, to)) sweep(from, to, cells);
  });
}

void plain_sweep(const float* from, float* to, index_t cells) {
#pragma omp parallel for simd schedule(static)
  for (index_t i = 1; i < cells - 1; ++i) to[i] = smoothed(from[i - 1], from[i], from[i + 1]);
}

#ifdef __x86_64__
/// `iterate` uses AVX2 for its tiles where the processor has it.
__attribute__((target("avx2"))) void sweep_with_avx2(const float* from, float* to, index_t cells) {
#pragma omp parallel for simd schedule(static)
  for (index_t i = 1; i < cells - 1; ++i) to[i] = smoothed(from[i - 1], from[i], from[i + 1]);
}
#endif

void rod_with_sluice(benchmark::State& state, index_t cells, index_t steps, bool iterates) {
  const sluice::runtime cpu({.device = sluice::device::cpu});
  time_rod(state, cells, steps, [&](std::vector<float>& u, std::vector<float>& v) {
    auto from = sluice::borrow(cpu, u);
    auto to = sluice::borrow(cpu, v);
    const sluice::range inside(1, cells - 1);
    if (iterates)
      return sluice::iterate(steps, sluice::stage(inside, smooth, from, to).reach(1), sluice::swap_stage(from, to));
    for (index_t step = 0; step < steps; ++step, swap(from, to)) sluice::for_each(inside, smooth, from, to);
  });
}

constexpr index_t skewed_items = 4000;

/// About 20 us, or nothing in the first quarter.
[[gnu::noinline]] double skewed_item(index_t i) {
  auto x = static_cast<double>(i);
  for (int k = 0; k < (i < skewed_items / 4 ? 0 : 3000); ++k) x = std::sqrt(x + k);
  return x;
}

template <std::invocable<std::vector<double>&> Pass>
void time_skew(benchmark::State& state, const Pass& pass) {
  std::vector<double> results(skewed_items);
  pass(results);
  for (index_t i = 0; i < skewed_items; i += 37)
    require(results[static_cast<std::size_t>(i)] == skewed_item(i), "an item");
  for ([[maybe_unused]] auto each : state) pass(results);
}

void skew_with_openmp(benchmark::State& state) {
  time_skew(state, [](std::vector<double>& results) {
#pragma omp parallel for schedule(dynamic)
    for (index_t i = 0; i < skewed_items; ++i) results[static_cast<std::size_t>(i)] = skewed_item(i);
  });
}

void skew_with_sluice(benchmark::State& state) {
  const sluice::runtime cpu({.device = sluice::device::cpu});
  time_skew(state, [&](std::vector<double>& results) {
    const auto out = sluice::borrow(cpu, results);
    sluice::for_each(skewed_items, [](index_t i, double* to) { to[i] = skewed_item(i); }, out);
  });
}

void add_rod(const std::string& group, int power, index_t steps, bool iterates) {
  const std::string name = group + "/2^" + std::to_string(power);
  const index_t cells = index_t{1} << power;
  add(name + "/sluice", needs::nothing, [=](benchmark::State& state) {
    rod_with_sluice(state, cells, steps, iterates);
  })->UseRealTime();
  add(name + "/openmp", needs::nothing, [=](benchmark::State& state) {
    rod_with_openmp(state, cells, steps, plain_sweep);
  })->UseRealTime();
#ifdef __x86_64__
  if (!iterates || !__builtin_cpu_supports("avx2")) return;
  add(name + "/openmp_avx2", needs::nothing, [=](benchmark::State& state) {
    rod_with_openmp(state, cells, steps, sweep_with_avx2);
  })->UseRealTime();
#endif
}

const registrar cpu_loops([] {
  for (const int power : {17, 20, 22}) add_rod("cpu_stencil", power, 1000, false);
  add_rod("cpu_iterate", 24, 200, true);
  add("cpu_skew/4000/sluice", needs::nothing, skew_with_sluice)->UseRealTime();
  add("cpu_skew/4000/openmp", needs::nothing, skew_with_openmp)->UseRealTime();
});

}  // namespace
}  // namespace bench
