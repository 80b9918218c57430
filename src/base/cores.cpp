#include "base/cores.hpp"

#include <dlfcn.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "base/cgroup.hpp"
#include "base/environment.hpp"

namespace sluice::detail {

namespace {

/// GNU's OpenMP binds the main thread while it is loaded, which is before any code of Sluice's runs. Its places are the
/// cores that it found. Other runtimes bind it at their first use.
void add_openmp_places(cpu_set_t& cores) {
  if (variable("OMP_PROC_BIND").empty() && variable("OMP_PLACES").empty() && variable("GOMP_CPU_AFFINITY").empty())
    return;
  void* library = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return;
  const auto count_places = reinterpret_cast<int (*)()>(dlvsym(library, "omp_get_num_places", "OMP_4.5"));
  const auto count_cores = reinterpret_cast<int (*)(int)>(dlvsym(library, "omp_get_place_num_procs", "OMP_4.5"));
  const auto list_cores = reinterpret_cast<void (*)(int, int*)>(dlvsym(library, "omp_get_place_proc_ids", "OMP_4.5"));
  const bool has_places = count_places != nullptr && count_cores != nullptr && list_cores != nullptr;
  for (int place = 0; has_places && place < count_places(); ++place) {
    std::vector<int> found(static_cast<std::size_t>(count_cores(place)));
    list_cores(place, found.data());
    for (const int core : found) CPU_SET(static_cast<std::size_t>(core), &cores);
  }
  dlclose(library);
}

constinit cpu_set_t first_cores{};  // None if the machine has more than such a set can hold

[[gnu::constructor(101)]] void note_first_cores() {
  if (sched_getaffinity(0, sizeof first_cores, &first_cores) == 0) add_openmp_places(first_cores);
}

int count_usable_cores() {
  const int allowed = CPU_COUNT(&first_cores);
  const int cores = allowed != 0 ? allowed : std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  return static_cast<int>(std::min<index_t>(cores, cgroup_quota().value_or(cores)));
}

}  // namespace

int usable_cores() {
  static constinit std::atomic<int> known = 0;  // With no guard, which a fork could leave locked
  if (known.load(std::memory_order_relaxed) == 0) known = count_usable_cores();
  return known.load(std::memory_order_relaxed);
}

void use_all_cores() { sched_setaffinity(0, sizeof first_cores, &first_cores); }

}  // namespace sluice::detail
