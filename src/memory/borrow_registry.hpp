#pragma once

#include <map>
#include <set>
#include <sluice/detail/site.hpp>

#include "base/sync.hpp"

namespace sluice::detail {

/// The memory that is lent in this process, to any runtime.
class borrow_registry {
 public:
  /// Throws if the range overlaps another, and either is writable.
  void add(const site& at, const void* address, index_t bytes, bool writable);
  void remove(const void* address, index_t bytes, bool writable);

  /// For `fork`.
  adaptive_mutex& mutex() { return mutex_; }
  void clear_locked();

 private:
  using range = std::pair<std::uintptr_t, index_t>;  // An address and a size

  /// Ranges whose sizes are within a factor of two. If any overlaps a given range, so does the last
  /// to begin before its end, or the first to end after its beginning.
  struct size_class {
    std::multiset<range> by_begin;
    std::multiset<range> by_end;
  };

  /// These give the size of a range that overlaps, or 0.
  static index_t last_to_begin(const std::multiset<range>& among, range given);
  static index_t first_to_end(const std::multiset<range>& among, range given);
  [[nodiscard]] index_t find_overlap(range given, bool writable) const;

  adaptive_mutex mutex_;
  std::multiset<range> writable_;  // These never overlap
  std::map<int, size_class> read_only_;
};

borrow_registry& borrows();

}  // namespace sluice::detail
