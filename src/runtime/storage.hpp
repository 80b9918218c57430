#pragma once

#include <memory>
#include <sluice/detail/region.hpp>

#include "runtime/backend.hpp"
#include "runtime/interval_map.hpp"
#include "runtime/sync.hpp"
#include "schedule/history.hpp"

namespace sluice::detail {

class loan;
struct failure;

/// One allocation, borrowed range or token.
///
/// Handles count references and tasks do not: the letter that drops the storage reaches the
/// dispatcher after every task that names it, and the dispatcher frees it when those have ended.
/// So submitters write one cache line of this record, and the dispatcher the others.
struct storage {
  core* owner = nullptr;
  char* address = nullptr;
  index_t bytes = 0;
  loan* lender = nullptr;  ///< Set for the caller's memory, which is never freed here
  memory_kind kind = memory_kind::device;
  bool is_allocated = false;
  std::atomic<index_t> references = 1;
  std::atomic<std::uint64_t> writes_submitted = 0;

  alignas(cache_line) schedule::history accesses;
  std::atomic<std::uint64_t> writes_ended = 0;
  index_t pending_uses = 0;
  bool is_dropped = false;

  // Guarded by the owner's `spoilage`.
  bool is_abandoned = false;
  std::unique_ptr<interval_map<std::shared_ptr<failure>>> spoiled;
};

/// A record with one reference. If `is_allocated`, it takes over `address`, a block of that kind.
storage_ref make_storage(core& owner, memory_kind kind, void* address, index_t bytes, bool is_allocated);
void recycle(storage* record) noexcept;

inline byte_range range_of(const region& data) { return {.begin = data.offset, .end = data.offset + data.bytes}; }
inline char* address_of(const region& data) {
  return data.memory == nullptr || data.memory->address == nullptr ? nullptr : data.memory->address + data.offset;
}
/// A borrow's copy on the device starts aligned, so the offset counts as well as the address.
inline bool is_aligned(const region& data, index_t alignment) {
  return (static_cast<index_t>(reinterpret_cast<std::uintptr_t>(address_of(data))) | data.offset) % alignment == 0;
}
inline region part_of(storage* memory, byte_range bytes) {
  return {.memory = memory, .offset = bytes.begin, .bytes = bytes.end - bytes.begin};
}

}  // namespace sluice::detail
