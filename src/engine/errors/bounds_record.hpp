#pragma once

#include <optional>
#include <sluice/detail/bounds_check.hpp>
#include <string>

#include "memory/memory_pools.hpp"

namespace sluice::detail {

/// Where a kernel built with SLUICE_CHECKED leaves the index that made it stop the device. Any thread may call.
class bounds_record {
 public:
  bounds_record(const backend& device, memory_pools& pools) : device_(device), pools_(pools) {}

  /// Pinned memory, taken on first use. Null if there was none.
  bounds_fault* sink();
  /// The task and the index, if a kernel has left them there; else empty.
  [[nodiscard]] std::string explanation() const;

 private:
  const backend& device_;
  memory_pools& pools_;
  std::once_flag is_taken_;
  std::optional<staging_block> memory_;
  std::atomic<bounds_fault*> sink_ = nullptr;
};

}  // namespace sluice::detail
