// Imports and exports memory that is shared with another framework.
#include <sluice/detail/exchange.hpp>

#include "base/host_reserve.hpp"
#include "base/site.hpp"
#include "engine/core.hpp"
#include "engine/request.hpp"
#include "engine/waiting/nested_wait.hpp"
#include "memory/exchange_registry.hpp"
#include "memory/late_releases.hpp"
#include "process/modules.hpp"
#include "submit/ownership.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

namespace {

/// The array's own, or for a dimension whose stride means nothing, one that a block could have.
void find_strides(const site& at, const foreign_array& array, bool is_empty, index_t* strides) {
  const int last = array.rank - 1;
  const bool has_own = array.strides != nullptr && !is_empty;
  if (has_own && array.extents[last] > 1 && array.strides[last] != 1) {
    reject(at, "the last of the tensor's strides is {}, and not 1. Make the tensor contiguous", {array.strides[last]});
  }
  strides[last] = 1;
  for (int d = last - 1; d >= 0; --d) {
    const index_t inner = checked_product(at, &array.extents[d + 1], 1, strides[d + 1]);
    int outer = d;
    while (outer >= 0 && array.extents[outer] == 1) --outer;
    strides[d] = has_own && outer >= 0 ? array.strides[outer] : inner;
    if (!is_empty && (strides[d] < inner || strides[d] % strides[d + 1] != 0)) {
      reject(at, "the tensor's strides have {} at dimension {}, and a row-major array has a multiple of {} from {} on",
             {strides[d], outer, strides[d + 1], inner});
    }
  }
}

byte_box box_at(const site& at, const foreign_array& array, const index_t* strides) {
  constexpr index_t address_space = index_t{1} << 57;
  const auto begin = reinterpret_cast<index_t>(array.first);
  if (begin == 0) reject(at, "the tensor's data is null");
  if (begin % array.alignment != 0) {
    reject(at, "the tensor's data and byte_offset are not aligned to {} bytes", {array.alignment});
  }
  if (begin < 0 || begin > address_space || strides[0] > address_space / array.element_bytes / array.extents[0]) {
    reject(at, "the tensor's data, shape and strides reach beyond all memory");
  }
  const int last = array.rank - 1;
  byte_box made{.begin = begin, .layout = {.run = array.extents[last] * array.element_bytes}};
  for (int d = 0; d < last; ++d) made.layout.axes[last - 1 - d] = {array.extents[d], strides[d] * array.element_bytes};
  return made;
}

/// What is queued on either of the two then follows what the other has.
void meet_stream(const site& at, use data, stream_handle stream) {
  draft task(at, task_kind::stream_call, &data, 1);
  task.run_on(stream, [](void* /*arguments*/, stream_handle /*stream*/) {});
}

// A body cannot wait for earlier tasks at large, as it is one of them.
void hold_in_place(const site& at, const region& data, bool is_writable) {
  core& owner = *data.memory->owner;
  if (!owner.paging || !may_spill(*data.memory)) return;
  const byte_box bytes = absolute(*data.memory, box_of(data));
  if (this_thread().running == nullptr) {
    request(request::kind::count).ask(owner.queue);  // The pager has then heard of them all
    owner.paging->await_tasks_crowded_by(bytes);
  }
  blaming(at, [&] { owner.paging->hold_export(bytes, is_writable, &note_bodies_waiting); });
}

void let_move(const region& data) noexcept {
  if (pager* paging = data.memory->owner->paging.get(); paging != nullptr && may_spill(*data.memory)) {
    paging->release_export(absolute(*data.memory, box_of(data)));
  }
}

/// No task stands for a deleter, so `dlclose` would not wait for it.
void keep_code_loaded(const foreign_owner& owner) {
  constinit thread_local const void* last = nullptr;
  if (const auto* code = reinterpret_cast<const void*>(owner.release); std::exchange(last, code) != code)
    keep_loaded(code);
}

}  // namespace

device device_of(const site& at, const core& runtime) {
  check_usable(at, runtime);
  return runtime.traits.device;
}

imported_array import_array(const site& at, core& runtime, const foreign_array& array, foreign_owner owner,
                            stream_handle stream) {
  check_may_wait(at);
  attempt_releases();
  for (int d = 0; d < array.rank; ++d) {
    if (array.extents[d] < 0) reject(at, "the tensor's shape has {} at dimension {}", {array.extents[d], d});
  }
  imported_array made;
  const bool is_empty = checked_product(at, array.extents, array.rank, array.element_bytes) == 0;
  find_strides(at, array, is_empty, made.strides);
  if (is_empty) {
    made.memory = allocate(at, runtime, 0);
    owner.let_go();
    return made;
  }

  byte_box bytes = box_at(at, array, made.strides);
  const index_t span = bytes.hull().end - bytes.begin;
  const memory_kind found = blaming(at, [&] { return runtime.device->classify(array.first, span); });
  if (is_gpu(runtime) && is_on_host(found)) reject(at, "the tensor's device is a GPU, and its data is in host memory");
  storage_ref fresh = runtime.make_storage(at, memory_kind::device, span);
  fresh.get()->address = static_cast<char*>(const_cast<void*>(array.first));
  made.memory =
      exchanges().add_import(at, bytes, array.is_writable, std::move(fresh), this_thread().running == nullptr);
  storage& memory = *made.memory.get();
  made.offset = bytes.begin -= reinterpret_cast<index_t>(memory.address);
  if (is_gpu(runtime)) meet_stream(at, {.data = part_of(&memory, bytes), .mode = access_mode::update}, stream);
  keep_code_loaded(owner);
  exchanges().keep_owner(memory, owner).let_go();
  return made;
}

void* begin_export(const site& at, const region& data, bool is_writable, stream_handle stream) {
  if (data.bytes == 0) return nullptr;
  if (data.memory->borrow != nullptr) reject(at, "a borrow may end before the tensor. Export a clone() of it");
  check_may_wait(at);
  attempt_releases();
  hold_in_place(at, data, is_writable);
  try {
    const access_mode mode = is_writable ? access_mode::update : access_mode::read;
    is_gpu(*data.memory->owner) ? meet_stream(at, {.data = data, .mode = mode}, stream) : wait_for(at, data);
  } catch (...) {
    let_move(data);
    throw;
  }
  if (hooks* watch = data.memory->owner->diagnostics.get()) watch->on_initialised(*data.memory);
  exchanges().add_export(*data.memory);
  return address_of(data);
}

void end_export(storage_ref memory, const region& data, stream_handle stream) noexcept {
  if (data.bytes == 0 || memory.get()->owner->is_from_before_fork()) return;
  const must_allocate throughout;
  struct held {
    storage_ref kept;
    region data;
    std::shared_ptr<stream_mark> mark;  // Goes first, while its runtime is alive

    bool operator()() const {
      const bool has_passed = !mark || mark->has_passed();
      if (has_passed) let_move(data);
      return has_passed;
    }
  };
  held release{.kept = std::move(memory), .data = data, .mark = nullptr};
  try {
    release.mark = data.memory->owner->device->mark(stream);
  } catch (const error&) {  // NOLINT(bugprone-empty-catch): the device is lost, and its work with it
  }
  if (!release()) release_later(std::move(release));
}

}  // namespace sluice::detail
