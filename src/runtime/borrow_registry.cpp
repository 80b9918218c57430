#include "runtime/borrow_registry.hpp"

#include <algorithm>

namespace sluice::detail {

borrow_registry& borrows() {
  static auto* const all = new borrow_registry;
  return *all;
}

// Looks at the ranges that start below the end, back to `longest` bytes before the beginning, and
// at one at least.
const borrow_registry::ranges::value_type* borrow_registry::find_overlap(const ranges& among, std::uintptr_t begin,
                                                                         index_t bytes, index_t longest) {
  for (auto next = among.lower_bound(begin + static_cast<std::uintptr_t>(bytes)); next != among.begin();) {
    --next;
    if (next->first + static_cast<std::uintptr_t>(next->second) > begin) return &*next;
    if (next->first + static_cast<std::uintptr_t>(longest) <= begin) break;
  }
  return nullptr;
}

void borrow_registry::add(const site& at, const void* address, index_t bytes, bool writable) {
  const auto begin = reinterpret_cast<std::uintptr_t>(address);
  ranges spare{{begin, bytes}};  // Allocated outside the lock
  const std::scoped_lock lock(mutex_);
  const auto* other = find_overlap(writable_, begin, bytes, 0);
  if (other == nullptr && writable) other = find_overlap(read_only_, begin, bytes, longest_read_only_);
  if (other != nullptr) {
    reject(at, "these {} bytes overlap a borrow of {} bytes, and one of the two is writable", {bytes, other->second});
  }
  (writable ? writable_ : read_only_).merge(spare);
  if (!writable) longest_read_only_ = std::max(longest_read_only_, bytes);
}

void borrow_registry::remove(const void* address, index_t bytes, bool writable) {
  ranges::node_type removed;  // Freed outside the lock
  const std::scoped_lock lock(mutex_);
  ranges& among = writable ? writable_ : read_only_;
  const auto [first, last] = among.equal_range(reinterpret_cast<std::uintptr_t>(address));
  removed = among.extract(std::find_if(first, last, [&](const auto& each) { return each.second == bytes; }));
  if (read_only_.empty()) longest_read_only_ = 0;
}

void borrow_registry::clear_locked() {
  writable_.clear();
  read_only_.clear();
}

}  // namespace sluice::detail
