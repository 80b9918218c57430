#include "memory/borrow_registry.hpp"

#include <array>
#include <bit>

namespace sluice::detail {

namespace {

int magnitude_of(index_t bytes) { return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(bytes))); }
std::uintptr_t end_of(std::uintptr_t begin, index_t bytes) { return begin + static_cast<std::uintptr_t>(bytes); }

}  // namespace

borrow_registry& borrows() {
  static auto* const all = new borrow_registry;
  return *all;
}

index_t borrow_registry::last_to_begin(const std::multiset<range>& among, range given) {
  const auto after = among.lower_bound({end_of(given.first, given.second), 0});
  if (after == among.begin()) return 0;
  const auto [begin, bytes] = *std::prev(after);
  return end_of(begin, bytes) > given.first ? bytes : 0;
}

index_t borrow_registry::first_to_end(const std::multiset<range>& among, range given) {
  const auto found = among.lower_bound({given.first + 1, 0});
  if (found == among.end()) return 0;
  const auto [end, bytes] = *found;
  return end < end_of(given.first, given.second + bytes) ? bytes : 0;
}

index_t borrow_registry::find_overlap(range given, bool writable) const {
  index_t found = last_to_begin(writable_, given);
  for (auto next = read_only_.begin(); writable && found == 0 && next != read_only_.end(); ++next) {
    found = std::max(last_to_begin(next->second.by_begin, given), first_to_end(next->second.by_end, given));
  }
  return found;
}

void borrow_registry::add(const site& at, const void* address, index_t bytes, bool writable) {
  const auto begin = reinterpret_cast<std::uintptr_t>(address);
  // Allocated outside the lock.
  std::multiset<range> by_begin{{begin, bytes}};
  std::multiset<range> by_end;
  if (!writable) by_end.emplace(end_of(begin, bytes), bytes);
  const std::scoped_lock lock(mutex_);
  if (const index_t other = find_overlap({begin, bytes}, writable); other != 0) {
    reject(at, "these {} bytes overlap a borrow of {} bytes, and one of the two is writable", {bytes, other});
  }
  if (writable) return writable_.merge(by_begin);
  size_class& alike = read_only_[magnitude_of(bytes)];
  alike.by_begin.merge(by_begin);
  alike.by_end.merge(by_end);
}

void borrow_registry::remove(const void* address, index_t bytes, bool writable) {
  const auto begin = reinterpret_cast<std::uintptr_t>(address);
  std::array<std::multiset<range>::node_type, 2> removed;  // Freed outside the lock
  const std::scoped_lock lock(mutex_);
  if (writable) {
    removed[0] = writable_.extract({begin, bytes});
  } else {
    size_class& alike = read_only_.at(magnitude_of(bytes));
    removed = {alike.by_begin.extract({begin, bytes}), alike.by_end.extract({end_of(begin, bytes), bytes})};
  }
}

void borrow_registry::clear_locked() {
  writable_.clear();
  read_only_.clear();
}

}  // namespace sluice::detail
