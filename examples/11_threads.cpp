// Any thread may submit and wait, with no stream of its own. Small tasks of different threads can share a launch.
#include <cstdio>
#include <future>
#include <sluice/sluice.hpp>
#include <vector>

using sluice::index_t, sluice::view;

namespace {

// A functor works wherever a lambda does. Under nvcc it is also the faster form on the CPU.
struct add_up {
  SLUICE_FN void operator()(index_t i, view<const int> values, int& sum) const { sluice::atomic_add(sum, values[i]); }
};

// A job owns its data, and waits only for its own tasks.
int run_job(int value) {
  const sluice::buffer<int> values(100, sluice::no_init);
  const sluice::scalar<int> sum(0);
  sluice::fill(values, value);
  sluice::for_each(values.size(), add_up{}, values, sum);
  return sum.get();
}

}  // namespace

int main() {
  std::vector<std::future<int>> jobs;
  for (int value = 1; value <= 64; ++value) jobs.push_back(std::async(std::launch::async, run_job, value));

  int total = 0;
  for (std::future<int>& job : jobs) total += job.get();
  std::printf("%zu threads counted %d\n", jobs.size(), total);
  std::printf("%ld tasks shared a launch\n", sluice::default_runtime().stats().coalesced_tasks);
  return 0;
}
