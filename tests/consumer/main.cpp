#include <cstdio>
#include <sluice/sluice.hpp>

int main() {
  const sluice::scalar<sluice::index_t> total(0);
  sluice::for_each(101, [] SLUICE_FN(sluice::index_t i, sluice::index_t * sum) { sluice::atomic_add(sum, i); }, total);
#ifdef __CUDACC__
  const char* const compiler = "nvcc";
#else
  const char* const compiler = "c++";
#endif
  std::printf("%d by %s\n", static_cast<int>(total.get()), compiler);
}
