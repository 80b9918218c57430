#include "memory/memory_pools.hpp"

#include "base/host_memory.hpp"
#include "memory/spill/paged_memory.hpp"
#include "memory/tuning.hpp"

namespace sluice::detail {

namespace {

index_t within_capacity(const backend& source, index_t limit) {
  const index_t capacity = source.traits().capacity;
  return limit == 0 ? capacity : std::min(limit, capacity);
}

std::shared_ptr<memory_source> device_source(backend& device, const runtime_options& options, paged_memory* paged) {
  if (paged != nullptr) return {std::shared_ptr<void>(), paged};
  return options.memory ? memory_from(device, options.memory) : own_memory(device, memory_kind::device);
}

}  // namespace

// Paged memory knows its own limit.
memory_pools::memory_pools(backend& device, const runtime_options& options, paged_memory* paged)
    : stages_transfers_(!device.traits().shares_host_memory),
      pools_{
          {{device, device_source(device, options, paged), memory_kind::device,
            paged != nullptr ? std::numeric_limits<index_t>::max() / 4 : within_capacity(device, options.memory_limit),
            paged != nullptr ? std::optional(paged->capacity()) : std::nullopt},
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
