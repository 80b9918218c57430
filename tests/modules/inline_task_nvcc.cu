#include "modules/inline_task.hpp"
#include "support/scenario.hpp"

namespace {

void increments_twice() {
  const sluice::buffer<int> x(4);
  increment_all(x);
  increment_without_nvcc(x);
  std::printf("reached %d\n", x.to_vector()[0]);
}

}  // namespace

int main(int argc, char** argv) { return sluice::test::run_scenario(argc, argv, {{"run", increments_twice}}); }
