#pragma once

#include <sluice/config.hpp>

namespace sluice::detail {

/// What every allocation is aligned to, as CUDA's are.
inline constexpr index_t block_alignment = 256;

/// Aligned host memory for `std::free`, in huge pages if it is large, or null.
void* allocate_pages(index_t bytes);

index_t host_memory_bytes();
/// What the process could still touch before the system, or its cgroup, would run out.
index_t host_memory_left();

}  // namespace sluice::detail
