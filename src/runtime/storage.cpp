#include "runtime/storage.hpp"

#include "diagnose/checker.hpp"
#include "runtime/core.hpp"
#include "runtime/loan.hpp"
#include "runtime/record_pool.hpp"
#include "runtime/recorder.hpp"

namespace sluice::detail {

storage_ref make_storage(core& owner, memory_kind kind, void* address, index_t bytes, bool is_allocated) {
  auto* made = new (storage_pool().take(this_thread().storage_records)) storage;
  made->owner = &owner;
  made->address = static_cast<char*>(address);
  made->bytes = bytes;
  made->kind = kind;
  made->is_allocated = is_allocated;
  owner.storages.fetch_add(1, std::memory_order_relaxed);
  return storage_ref(made);
}

void recycle(storage* record) noexcept {
  record->~storage();
  storage_pool().give(this_thread().storage_records, record);
}

void retain(storage* memory) noexcept { memory->references.fetch_add(1, std::memory_order_relaxed); }

void release(storage* memory) noexcept {
  if (memory->references.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  core& owner = *memory->owner;
  if (owner.is_from_before_fork()) return;
  delete memory->lender;
  if (memory->is_allocated) owner.pool(memory->kind).doom(memory->bytes);
  owner.letters.post({letter::kind::dropped, memory});
}

core& core_of(const region& data) {
  return data.memory != nullptr ? *data.memory->owner : peer::core_of(default_runtime());
}

bool is_gpu(const core& owner) { return owner.traits.device.is_cuda(); }

storage_ref allocate(const site& at, core& owner, index_t bytes) {
  owner.check_process(at);
  recorder* recording = this_thread().recording;
  if (recording != nullptr) recording->check_owner(at, owner);
  void* stand_in = recording != nullptr ? recording->stand_in_for(bytes) : nullptr;
  const bool is_new = bytes != 0 && stand_in == nullptr;
  void* address = is_new ? owner.pool(memory_kind::device).allocate(at, bytes) : stand_in;
  storage_ref made = make_storage(owner, memory_kind::device, address, bytes, is_new);
  if (owner.checks) owner.checks->unwritten.add(*made.get(), at);
  if (recording != nullptr) recording->note_temporary(made);
  return made;
}

storage_ref allocate_token(core& owner) { return allocate({"token", {}}, owner, 0); }

void check_alignment(const site& at, const region& data, index_t alignment) {
  if (data.bytes != 0 && !is_aligned(data, alignment)) {
    reject(at, "the data at byte offset {} is not aligned to {} bytes", {data.offset, alignment});
  }
}

}  // namespace sluice::detail
