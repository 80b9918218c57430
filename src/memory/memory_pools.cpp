#include "memory/memory_pools.hpp"

#include "base/host_memory.hpp"
#include "memory/tuning.hpp"

namespace sluice::detail {

namespace {

index_t within_capacity(const backend& source, index_t limit) {
  const index_t capacity = source.traits().capacity;
  return limit == 0 ? capacity : std::min(limit, capacity);
}

}  // namespace

memory_pools::memory_pools(backend& device, const runtime_options& options)
    : stages_transfers_(!device.traits().shares_host_memory),
      pools_{{{device, options.memory ? memory_from(device, options.memory) : own_memory(device, memory_kind::device),
               memory_kind::device, within_capacity(device, options.memory_limit)},
              {device, own_memory(device, memory_kind::pinned), memory_kind::pinned, tuning::pinned_limit},
              {device, own_memory(device, memory_kind::pageable), memory_kind::pageable, host_memory_bytes()}}} {}

staging_block::staging_block(memory_pools& pools, index_t bytes) : pinned_(pools[memory_kind::pinned]) {
  if (bytes == 0 || bytes > tuning::small_block || !pools.stages_transfers()) return;
  block_ = {.address = pinned_.try_allocate(bytes), .bytes = bytes};
}

staging_block::~staging_block() {
  if (*this) pinned_.give_back({&block_, 1});
}

}  // namespace sluice::detail
