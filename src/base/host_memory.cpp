#include "base/host_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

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

}  // namespace sluice::detail
