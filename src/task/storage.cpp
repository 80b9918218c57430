#include "task/storage.hpp"

#include "task/this_thread.hpp"

namespace sluice::detail {

record_pool& storage_pool() {
  static auto* const pool = new record_pool(sizeof(storage));
  return *pool;
}

storage* new_storage(const site& at, core& owner, memory_kind kind, index_t bytes) {
  auto* made = new (storage_pool().take(at, this_thread().storage_records)) storage(owner, bytes);
  made->kind = kind;
  return made;
}

void recycle(storage* record) noexcept {
  record->~storage();
  storage_pool().give(this_thread().storage_records, record);
}

}  // namespace sluice::detail
