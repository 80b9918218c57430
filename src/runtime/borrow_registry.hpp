#pragma once

#include <map>
#include <sluice/detail/site.hpp>

#include "runtime/sync.hpp"

namespace sluice::detail {

/// The memory that is lent in this process, to any runtime.
class borrow_registry {
 public:
  /// Throws if the range overlaps another, and either is writable.
  void add(const site& at, const void* address, index_t bytes, bool writable);
  void remove(const void* address, index_t bytes, bool writable);

  /// For `fork`.
  brief_mutex& mutex() { return mutex_; }
  void clear_locked();

 private:
  using ranges = std::multimap<std::uintptr_t, index_t>;  // Sizes by address

  static const ranges::value_type* find_overlap(const ranges& among, std::uintptr_t begin, index_t bytes,
                                                index_t longest);

  brief_mutex mutex_;
  ranges writable_;  // These never overlap
  ranges read_only_;
  index_t longest_read_only_ = 0;
};

borrow_registry& borrows();

}  // namespace sluice::detail
