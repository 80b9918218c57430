// With VALUES at 10,000, nvcc must give one error.
#include <sluice/sluice.hpp>

#ifndef VALUES
#define VALUES 8000
#endif

// NOLINTNEXTLINE(misc-use-internal-linkage): that function names it
struct table {
  float values[VALUES];
};

// NOLINTNEXTLINE(misc-use-internal-linkage): it must not be dropped
void copy_table(const sluice::buffer<float>& x, const table& large) {
  const auto f = [large] SLUICE_FN(sluice::index_t i, sluice::view<float> v) { v[i] = large.values[i]; };
  sluice::for_each(x.size(), f, x);
}
