#include "backends/cuda/pinned_arena.hpp"

#include <map>

#include "backends/cuda/tuning.hpp"

namespace sluice::detail::cuda {

pinned_arena& pinned_arena::of(const context& gpu) {
  static std::mutex mutex;
  static auto* const arenas = new std::map<unsigned long long, pinned_arena>;
  const std::scoped_lock lock(mutex);
  return (*arenas)[gpu.id()];
}

pinned_arena::slab pinned_arena::take() {
  constexpr index_t slabs_at_once = 16;
  const std::scoped_lock lock(mutex_);
  if (free_.empty()) {
    void* segment = nullptr;
    check(cudaHostAlloc(&segment, slabs_at_once * tuning::slab_bytes, cudaHostAllocMapped), "cudaHostAlloc");
    for (index_t i = 0; i < slabs_at_once; ++i) free_.push_back(static_cast<char*>(segment) + i * tuning::slab_bytes);
  }
  slab taken(free_.back(), {this});
  free_.pop_back();
  return taken;
}

void pinned_arena::give_back(char* address) noexcept {
  const std::scoped_lock lock(mutex_);
  free_.push_back(address);
}

}  // namespace sluice::detail::cuda
