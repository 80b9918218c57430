// Makes the storage under data, and counts its references.
#include "submit/allocation.hpp"

#include "submit/ownership.hpp"
#include "submit/recorder.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

storage_ref allocate_storage(const site& at, core& owner, memory_kind kind, index_t bytes) {
  storage_ref made = owner.make_storage(at, kind, bytes);
  made.get()->address = static_cast<char*>(owner.pools[kind].allocate(at, bytes));
  made.get()->is_allocated = true;
  return made;
}

void retain(storage* memory) noexcept { memory->references.fetch_add(1, std::memory_order_relaxed); }

void release(storage* memory) noexcept {
  if (memory->references.fetch_sub(1, std::memory_order_acq_rel) == 1) memory->owner->maker->drop(memory);
}

core& core_of(const region& data) {
  return data.memory != nullptr ? *data.memory->owner : peer::core_of(default_runtime());
}

// Another copy's runtime is refused by the call that follows.
bool is_gpu(const core& owner) { return owner.maker == &this_copy() && owner.traits.device.is_cuda(); }

storage_ref allocate(const site& at, core& owner, index_t bytes) {
  check_usable(at, owner);
  recorder* recording = this_thread().recording;
  if (recording != nullptr) recording->check_owner(at, owner);
  void* stand_in = recording != nullptr ? recording->stand_in_for(bytes) : nullptr;
  const bool is_new = bytes != 0 && stand_in == nullptr;
  storage_ref made = is_new ? allocate_storage(at, owner, memory_kind::device, bytes)
                            : owner.make_storage(at, memory_kind::device, bytes);
  if (!is_new) made.get()->address = static_cast<char*>(stand_in);
  if (owner.diagnostics) owner.diagnostics->on_allocation(*made.get(), at);
  if (recording != nullptr) recording->note_temporary(made);
  return made;
}

storage_ref allocate_token(core& owner) { return allocate({"token", {}}, owner, 0); }

bounds_fault* bounds_sink(const region& data) {
  core* owner = data.memory != nullptr ? data.memory->owner : nullptr;
  return owner != nullptr && is_gpu(*owner) && !owner->is_from_before_fork() ? owner->bounds.sink() : nullptr;
}

void check_alignment(const site& at, const region& data, index_t alignment) {
  if (data.memory != nullptr) check_maker(at, *data.memory->owner);
  if (data.bytes != 0 && !is_aligned(data, alignment)) {
    reject(at, "the data at byte offset {} is not aligned to {} bytes", {data.offset, alignment});
  }
}

}  // namespace sluice::detail
