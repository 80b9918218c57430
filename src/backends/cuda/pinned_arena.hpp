#pragma once

#include <mutex>
#include <vector>

#include "backends/cuda/context.hpp"

namespace sluice::detail::cuda {

/// Slabs of pinned memory, shared by a context's runtimes. Pinning is slow, and unpinning waits for
/// the whole device, so slabs are kept until the context ends.
class pinned_arena {
 public:
  struct returner {
    pinned_arena* arena = nullptr;
    void operator()(char* address) const noexcept { arena->give_back(address); }
  };
  using slab = std::unique_ptr<char, returner>;

  static pinned_arena& of(const context& gpu);

  /// Needs the context to be current.
  slab take();
  void give_back(char* address) noexcept;

 private:
  std::mutex mutex_;
  std::vector<char*> free_;
};

}  // namespace sluice::detail::cuda
