// Tasks that were compiled only for sm_75.
#include <cstdlib>

#include "../support/scenario.hpp"

namespace {

void run() {
  int major = 0;
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
  if (major == 7) {
    std::puts("skipped: this GPU may run such code");
    std::exit(77);
  }
  const sluice::buffer<int> x(10);
  for (int step = 0; step < 100; ++step) {
    sluice::for_each(x.size(), [] SLUICE_FN(sluice::index_t i, int* values) { ++values[i]; }, x);
  }
  x.wait();
}

}  // namespace

int main(int argc, char** argv) { return sluice::test::run_scenario(argc, argv, {{"run", run}}); }
