// OpenMP binds the main thread before Sluice is first used. The argument is the cores that the process was given.
#include <sched.h>

#include <algorithm>
#include <cstdio>
#include <sluice/sluice.hpp>
#include <string>

#include "base/cgroup.hpp"
#include "base/cores.hpp"

namespace {

int own_cores() {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  return CPU_COUNT(&allowed);
}

}  // namespace

int main(int argc, char** argv) try {
  const int given = argc > 1 ? std::stoi(argv[1]) : 0;
  int team = 0;
#pragma omp parallel reduction(+ : team)
  ++team;
  const sluice::runtime cpu({.device = sluice::device::cpu});
  const sluice::scalar<int> seen(cpu, 0);
  sluice::for_each(1, [](sluice::index_t /*i*/, int& cores) { cores = own_cores(); }, seen);
  const sluice::index_t quota = sluice::detail::cgroup_quota().value_or(given);
  const bool has_all = seen.get() == given && sluice::detail::usable_cores() == std::min<sluice::index_t>(given, quota);
  std::printf("the main thread has %d, Sluice %s\n", own_cores(), has_all ? "all" : "not all");
  return team > 0 ? 0 : 1;
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return 1;
}
