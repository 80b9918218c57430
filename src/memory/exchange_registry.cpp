#include "memory/exchange_registry.hpp"

#include <algorithm>
#include <bit>

#include "base/host_reserve.hpp"
#include "memory/late_releases.hpp"

namespace sluice::detail {

namespace {

int size_class_of(const byte_box& bytes) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(bytes.hull().end - bytes.begin)));
}

byte_range addresses_of(const storage& memory) {
  const auto begin = reinterpret_cast<index_t>(memory.address);
  return {.begin = begin, .end = begin + memory.bytes};
}

}  // namespace

exchange_registry& exchanges() {
  static auto* const all = new exchange_registry;
  return *all;
}

std::vector<exchange_registry::part> exchange_registry::overlapping(const byte_box& bytes) const {
  std::vector<part> found;
  for (const auto& [width, alike] : parts_) {
    const auto last = alike.lower_bound(bytes.hull().end);
    for (auto next = alike.upper_bound(bytes.begin - (index_t{1} << width)); next != last; ++next) {
      if (next->second.bytes.overlaps(bytes)) found.push_back(next->second);
    }
  }
  return found;
}

void exchange_registry::add_part(const part& made) {
  const must_allocate throughout;
  if (!made.memory->is_exchanged) made.memory->is_exchanged = true;  // After that, the dispatcher may be reading it
  records_[made.memory].parts.push_back(parts_[size_class_of(made.bytes)].emplace(made.bytes.begin, made));
}

storage_ref exchange_registry::add_import(const site& at, const byte_box& bytes, bool is_writable, storage_ref fresh,
                                          bool may_wait) {
  for (std::unique_lock lock(mutex_);; removed_.wait(lock)) {
    const std::vector<part> others = overlapping(bytes);
    const auto all = [&](const auto& holds) { return std::ranges::all_of(others, holds); };
    if (storage* known = others.empty() ? nullptr : others.front().memory;
        known != nullptr && known->owner == fresh.get()->owner && addresses_of(*known).contains(bytes.hull()) &&
        all([&](const part& each) { return each.memory == known; })) {
      const auto covers = [&](const part& each) {
        return each.is_writable >= is_writable && each.bytes.contains(bytes);
      };
      if (std::ranges::none_of(others, covers)) add_part({.memory = known, .bytes = bytes, .is_writable = is_writable});
      if (known->references.fetch_add(1) == 0) begin_life(*known);
      return storage_ref(known);
    }
    const auto is_harmless = [&](const part& each) { return !is_writable && !each.is_writable; };
    if (all(is_harmless)) {
      add_part({.memory = fresh.get(), .bytes = bytes, .is_writable = is_writable});
      return fresh;
    }
    if (!may_wait || !all([&](const part& each) { return is_harmless(each) || each.memory->references == 0; })) {
      reject(
          at,
          "the tensor's data overlaps a tensor that is in use, and does not lie within it on the same runtime. Import "
          "the whole, and take blocks of that");
    }
  }
}

void exchange_registry::begin_life(storage& memory) {
  record& known = records_.at(&memory);
  ++known.lives;
  known.wants_owner = true;
  removed_.notify_all();
}

// Later in a life, the tensor may be made from an export, and the two would keep each other alive.
foreign_owner exchange_registry::keep_owner(storage& memory, foreign_owner owner) {
  const std::scoped_lock lock(mutex_);
  record& known = records_.at(&memory);
  if (memory.is_allocated || owner.release == nullptr || !std::exchange(known.wants_owner, false)) return owner;
  return std::exchange(known.owners[known.owners[0].release == nullptr ? 0 : 1], owner);
}

void exchange_registry::add_export(storage& memory) {
  const std::scoped_lock lock(mutex_);
  if (!memory.is_exchanged)
    add_part({.memory = &memory, .bytes = byte_box::of(addresses_of(memory)), .is_writable = true});
}

void exchange_registry::end_life(storage& memory) {
  const std::scoped_lock lock(mutex_);
  --records_.at(&memory).lives;
}

bool exchange_registry::try_remove(storage& memory) {
  std::unique_lock lock(mutex_);
  const record& known = records_.at(&memory);
  if (known.lives != 0) return false;
  for (const auto each : known.parts) parts_.at(size_class_of(each->second.bytes)).erase(each);
  const std::array owners = known.owners;
  records_.erase(&memory);
  removed_.notify_all();
  lock.unlock();
  if (owners[0].release == nullptr) return true;
  release_later([owners] {
    for (const foreign_owner& each : owners) each.let_go();
    return true;
  });
  return true;
}

void exchange_registry::clear_locked() {
  parts_.clear();
  records_.clear();
  std::construct_at(&removed_);  // Its waiters are not in the child
}

}  // namespace sluice::detail
