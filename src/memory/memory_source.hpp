// Where a cache gets new memory.
#pragma once

#include "task/backend.hpp"

namespace sluice::detail {

/// Any thread may call.
class memory_source {
 public:
  virtual ~memory_source() = default;

  /// Ready for use on any lane; null if there is none.
  virtual void* obtain(index_t bytes) = 0;
  virtual void surrender(const memory_block& memory) noexcept = 0;
  /// Hands on to the system what was surrendered.
  virtual void trim() noexcept {}
  /// Whether others allocate from it too, and it keeps free blocks for all.
  [[nodiscard]] virtual bool is_shared() const { return false; }
};

std::unique_ptr<memory_source> own_memory(backend& device, memory_kind kind);
std::unique_ptr<memory_source> memory_from(backend& device, memory_resource resource);

}  // namespace sluice::detail
