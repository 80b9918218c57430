#include "parts.hpp"

int main() {
  using namespace released;
  if (lacks_gpu()) return skipped;
  EXPECT(sluice::default_runtime().device().is_cuda() == wants_gpu());
  check_runtimes();
  check_data();
  check_tasks();
  check_atomics();
  check_complex();
  check_reductions();
  check_algorithms();
  check_teams();
  check_loops();
  check_pipelines();
#ifdef __CUDACC__
  if (wants_gpu()) check_streams();
#endif
}
