#include <sluice/sluice.hpp>

int main() {
  const sluice::buffer<float> x(256);
  sluice::for_each(x.size(), [] SLUICE_FN(sluice::index_t i, sluice::view<float> v) { v[i] += 1; }, x);
  return x.to_vector()[0] == 1 ? 0 : 1;
}
