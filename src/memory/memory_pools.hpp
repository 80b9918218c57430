#pragma once

#include "memory/memory_pool.hpp"

namespace sluice::detail {

class paged_memory;

/// A runtime's pools of device, pinned and pageable memory. Any thread may call.
class memory_pools {
 public:
  static constexpr std::array kinds{memory_kind::device, memory_kind::pinned, memory_kind::pageable};

  /// `paged` may be null, and must outlast this.
  memory_pools(backend& device, const runtime_options& options, paged_memory* paged);

  memory_pool& operator[](memory_kind kind) { return pools_[static_cast<std::size_t>(kind)]; }
  /// Whether transfers to and from the device gain by going through pinned memory.
  [[nodiscard]] bool stages_transfers() const { return stages_transfers_; }

 private:
  bool stages_transfers_;
  std::array<memory_pool, kinds.size()> pools_;
};

/// Pinned memory for one small transfer, if there is any to be had.
class staging_block {
 public:
  staging_block(memory_pools& pools, index_t bytes);
  staging_block(const staging_block&) = delete;
  staging_block& operator=(const staging_block&) = delete;
  ~staging_block();

  [[nodiscard]] char* data() const { return static_cast<char*>(block_.address); }
  explicit operator bool() const { return block_.address != nullptr; }
  memory_block release() { return std::exchange(block_, {}); }

 private:
  memory_pool& pinned_;
  memory_block block_;
};

}  // namespace sluice::detail
