// Tasks that do not conflict may run side by side, or share a launch. The result is that of running them in order.
#include <cstdio>
#include <sluice/sluice.hpp>
#include <vector>

using sluice::index_t, sluice::view;

int main() {
  constexpr index_t parts = 4;
  constexpr index_t length = 100'000;
  const sluice::buffer<float> source(std::vector<float>(length, 1));
  const sluice::buffer<float> field(parts * length);

  // Readers of one buffer do not conflict, and Sluice tracks bytes, so writers of disjoint slices do not either.
  // These are four independent chains of two tasks. With CUDA alone, each would need a stream.
  const auto add = []
      SLUICE_FN(index_t i, float weight, view<const float> from, view<float> to) { to[i] += weight * from[i]; };
  const auto square = [] SLUICE_FN(index_t i, view<float> values) { values[i] *= values[i]; };
  for (index_t k = 0; k < parts; ++k) {
    const sluice::buffer<float> part = field.slice(k * length, length);  // The same memory
    sluice::for_each(length, add, static_cast<float>(k + 1), source, part);
    sluice::for_each(length, square, part);
  }

  // This task reads the whole field, so it follows all four chains. With CUDA alone, that would take four events.
  const sluice::buffer<float> firsts(parts);
  const auto pick = [] SLUICE_FN(index_t k, view<const float> all, view<float> first) { first[k] = all[k * length]; };
  sluice::for_each(parts, pick, field, firsts);

  std::printf("the parts hold");
  for (const float value : firsts.to_vector()) std::printf(" %g", value);
  std::printf("\n");
  return 0;
}
