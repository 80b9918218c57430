#pragma once

#include <memory>
#include <sluice/detail/region.hpp>

#include "base/interval_map.hpp"
#include "base/sync.hpp"
#include "process/copies.hpp"
#include "schedule/history.hpp"
#include "task/backend.hpp"

namespace sluice::detail {

class borrow_state;
struct failure;

/// One allocation, borrowed range or token.
///
/// Handles count references and tasks do not: the entry that drops the storage reaches the
/// dispatcher after every task that names it, and the dispatcher frees it when those have ended.
/// So submitters write one cache line of this record, and the dispatcher the others.
struct storage : shared_storage {
  // A token has no bytes, and its tasks name one.
  storage(core& home, index_t size)
      : shared_storage{.owner = &home}, bytes(size), accesses(std::max<index_t>(size, 1)) {}

  char* address = nullptr;
  index_t bytes;
  borrow_state* borrow = nullptr;  ///< Set for the caller's memory, which is never freed here
  memory_kind kind = memory_kind::device;
  bool is_allocated = false;
  bool is_exchanged = false;  ///< Another framework has its address, and `exchanges()` knows it
  std::atomic<std::uint64_t> writes_submitted = 0;

  alignas(cache_line) schedule::history accesses;
  std::atomic<std::uint64_t> writes_ended = 0;
  index_t pending_uses = 0;
  bool is_dropped = false;

  // Guarded by the owner's `failure_tracker`.
  bool is_abandoned = false;
  std::unique_ptr<interval_map<std::shared_ptr<failure>>> spoiled;
};

/// With one reference, and no memory yet. Its owner must count it.
storage* new_storage(const site& at, core& owner, memory_kind kind, index_t bytes);
void recycle(storage* record) noexcept;

inline char* address_of(const region& data) {
  return data.memory == nullptr || data.memory->address == nullptr ? nullptr : data.memory->address + data.offset;
}
/// A borrow's copy on the device starts aligned, so the offset counts as well as the address.
inline bool is_aligned(const region& data, index_t alignment) {
  return (static_cast<index_t>(reinterpret_cast<std::uintptr_t>(address_of(data))) | data.offset) % alignment == 0;
}

}  // namespace sluice::detail
