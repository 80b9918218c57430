#include "base/host_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <limits>
#include <string>

#include "base/cgroup.hpp"
#include "base/tuning.hpp"

namespace sluice::detail {

void* allocate_pages(index_t bytes) {
  constexpr index_t huge_page = 2 * tuning::mib;
  const index_t alignment = bytes >= 2 * huge_page ? huge_page : block_alignment;
  void* memory = nullptr;
  if (posix_memalign(&memory, static_cast<std::size_t>(alignment), static_cast<std::size_t>(bytes)) != 0) {
    return nullptr;
  }
  if (alignment == huge_page) madvise(memory, static_cast<std::size_t>(bytes), MADV_HUGEPAGE);
  return memory;
}

index_t host_memory_bytes() { return static_cast<index_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE); }

index_t host_memory_left() {
  index_t left = host_memory_bytes();
  std::ifstream facts("/proc/meminfo");
  std::string name;
  for (index_t kib = 0; facts >> name >> kib; facts.ignore(std::numeric_limits<std::streamsize>::max(), '\n')) {
    if (name == "MemAvailable:") left = kib * tuning::kib;
  }
  index_t pages = 0;
  index_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident_pages;
  const std::optional<index_t> limit = cgroup_memory_limit();
  return limit ? std::min(left, *limit - resident_pages * sysconf(_SC_PAGESIZE)) : left;
}

}  // namespace sluice::detail
