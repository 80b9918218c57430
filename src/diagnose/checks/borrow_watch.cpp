#include "diagnose/checks/borrow_watch.hpp"

#include <cstring>

#include "base/site.hpp"
#include "diagnose/tuning.hpp"

namespace sluice::detail {

std::vector<byte_range> borrow_watch::shadow::parts(const region& data, custody who) const {
  std::vector<byte_range> found;
  held.visit(box_of(data), [&](byte_range part, custody holder) {
    if (holder == who) found.push_back(part);
  });
  return found;
}

void borrow_watch::shadow::refresh(const storage& memory, byte_range part) const {
  std::memcpy(bytes.get() + part.begin, memory.address + part.begin, static_cast<std::size_t>(part.end - part.begin));
}

template <std::invocable<borrow_watch::shadow&> Use>
void borrow_watch::with_shadow(const region& data, const Use& use) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = shadows_.find(data.memory); found != shadows_.end()) use(found->second);
}

void borrow_watch::lend(const region& data, const site& at) {
  const storage& memory = *data.memory;
  if (!reader_.is_in_host_memory(memory) || memory.bytes > tuning::largest_watched_borrow) return;
  const std::scoped_lock lock(mutex_);
  shadow& kept = shadows_[&memory];
  if (!kept.bytes) kept.bytes = std::make_unique_for_overwrite<char[]>(static_cast<std::size_t>(memory.bytes));
  compare(kept, data, at);
  for (const byte_range part : kept.parts(data, custody::caller)) kept.refresh(memory, part);
  kept.held.assign(box_of(data), custody::lent);
}

void borrow_watch::begin_return(const region& data) {
  with_shadow(data, [&](shadow& kept) {
    for (const byte_range part : kept.parts(data, custody::lent)) kept.held.assign(part, custody::returning);
  });
}

void borrow_watch::end_return(const region& data, const site& at, bool compares) {
  with_shadow(data, [&](shadow& kept) {
    if (compares) compare(kept, data, at);
    for (const byte_range part : kept.parts(data, custody::returning)) kept.held.assign(part, custody::caller);
  });
}

void borrow_watch::begin_write(const region& data, const site& at) {
  with_shadow(data, [&](shadow& kept) {
    compare(kept, data, at);
    kept.is_being_written.assign(box_of(data), true);
  });
}

void borrow_watch::end_write(const region& data) {
  with_shadow(data, [&](shadow& kept) {
    box_of(data).visit_runs([&](byte_range run) { kept.refresh(*data.memory, run); });
    kept.is_being_written.assign(box_of(data), false);
  });
}

void borrow_watch::compare(const region& data, const site& at) {
  with_shadow(data, [&](shadow& kept) { compare(kept, data, at); });
}

void borrow_watch::compare(const shadow& kept, const region& data, const site& at) {
  const char* now = data.memory->address;
  const auto compare_still = [&](byte_range part, bool is_being_written) {
    const char* then = kept.bytes.get() + part.begin;
    if (is_being_written || std::equal(now + part.begin, now + part.end, then)) return;
    const index_t byte = std::mismatch(now + part.begin, now + part.end, then).first - now;
    kept.refresh(*data.memory, part);
    complaints_.make(
        flaw::changed_borrow, at,
        describe(at) + " finds that byte " + std::to_string(byte) + " of a borrow of " +
            std::to_string(data.memory->bytes) +
            " bytes was changed while Sluice held it. Call wait() on the borrow before changing its memory");
  };
  kept.held.visit(box_of(data), [&](byte_range part, custody holder) {
    if (holder != custody::caller) kept.is_being_written.visit(part, compare_still);
  });
}

void borrow_watch::forget(const storage& memory) {
  const std::scoped_lock lock(mutex_);
  shadows_.erase(&memory);
}

}  // namespace sluice::detail
