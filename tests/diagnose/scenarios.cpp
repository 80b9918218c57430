// Programs for the tests that switch diagnostics on from outside. Built with SLUICE_CHECKED.
#include <thread>

#include "support/scenario.hpp"

namespace sluice::test {
namespace {

struct step_by {
  SLUICE_FN void operator()(index_t i, view<int> x) const { x[i] += 1; }
};

void leaves_a_trace() {
  static auto* const x = new buffer<int>(100'000);
  {
    const task_name named("before");
    for_each(x->size(), step_by{}, *x);
  }
  {
    const task_name named("</text><script>\"\\n&amp;\n\xff\xc3\xa9");
    on_host([] { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }, also(*x));
  }
  const task_name named("after");
  for_each(x->size(), step_by{}, *x);
  x->wait();
}

void leaves_a_long_trace() {
  const runtime rt({.replay = false});
  const buffer<int> x(rt, 1);
  for (int step = 0; step < 110'000; ++step) for_each(1, step_by{}, x);
}

void reads_unwritten_memory() { std::printf("read %zu\n", buffer<int>(10, no_init).to_vector().size()); }

void leaves_its_view() {
  const buffer<int> x(1000);
  for_each(range(990, 1001), step_by{}, x);
  x.wait();
}

#ifdef __CUDACC__

__global__ void trap_if(bool traps, int* /*x*/) {
  if (traps) __trap();
}

void traps_among_others() {
  const buffer<int> x(100);
  for (int k = 0; k < 100; ++k) {
    const task_name named(k == 37 ? "culprit" : "bystander");
    launch({1, 1}, trap_if, k == 37, x.slice(k, 1));
  }
  x.wait();
}

#endif

}  // namespace
}  // namespace sluice::test

int main(int argc, char** argv) {
  using namespace sluice::test;
  return run_scenario(argc, argv,
                      {
                          {"traced", leaves_a_trace},
                          {"long", leaves_a_long_trace},
                          {"unwritten", reads_unwritten_memory},
                          {"bounds", leaves_its_view},
#ifdef __CUDACC__
                          {"trap", traps_among_others},
#endif
                      });
}
