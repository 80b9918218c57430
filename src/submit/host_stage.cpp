#include "submit/host_stage.hpp"

#include "base/host_memory.hpp"
#include "submit/allocation.hpp"

namespace sluice::detail {

namespace {

storage_ref allocate_on_host(core& owner, const site& at, index_t bytes) {
  if (staging_block pinned(owner.pools, bytes); pinned) {
    storage_ref made = owner.make_storage(at, memory_kind::pinned, bytes);
    made.get()->address = static_cast<char*>(pinned.release().address);
    made.get()->is_allocated = true;
    return made;
  }
  return allocate_storage(at, owner, memory_kind::pageable, bytes);
}

}  // namespace

bool host_stage::is_needed_for(const use& data) {
  const storage* memory = data.data.memory;
  return data.is_passed && data.data.bytes != 0 && memory->kind == memory_kind::device &&
         !memory->owner->traits.shares_host_memory;
}

host_stage::host_stage(core& owner, const site& at, std::span<use> uses) {
  std::vector<use*> sorted;
  for (use& each : uses) {
    if (is_needed_for(each)) sorted.push_back(&each);
  }
  std::sort(sorted.begin(), sorted.end(), [](const use* a, const use* b) {
    if (a->data.memory != b->data.memory) return std::less<>()(a->data.memory, b->data.memory);
    return a->data.offset < b->data.offset;
  });

  for (auto first = sorted.begin(); first != sorted.end();) {
    const region& leader = (*first)->data;
    index_t end = range_of(leader).end;
    auto last = first;
    for (; last != sorted.end() && (*last)->data.memory == leader.memory && (*last)->data.offset < end; ++last) {
      end = std::max(end, range_of((*last)->data).end);
    }
    // Each use keeps the alignment that it has on the device.
    const index_t start = leader.offset - leader.offset % block_alignment;
    storage* copy = copies_.emplace_back(allocate_on_host(owner, at, end - start)).get();
    for (; first != last; ++first) {
      region place = same_part_of(copy, (*first)->data);
      place.offset -= start;
      (*first)->address = address_of(place);
      uses_.push_back({.original = *first, .copy = place});
    }
  }
}

void host_stage::add_downloads(chain& tasks) const {
  for (const staged& each : uses_) {
    if (each.original->mode != access_mode::overwrite) tasks.add_copy(each.original->data, each.copy);
  }
}

void host_stage::add_accesses(task& call) const {
  for (const staged& each : uses_) call.add_access(each.copy, each.original->mode);
}

void host_stage::add_uploads(chain& tasks) const {
  for (const staged& each : uses_) {
    if (each.original->mode != access_mode::read) tasks.add_copy(each.copy, each.original->data);
  }
}

}  // namespace sluice::detail
