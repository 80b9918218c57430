#pragma once

#include <array>
#include <sluice/detail/site.hpp>
#include <vector>

#include "base/sync.hpp"

namespace sluice::detail {

/// A few free records, so that most tasks are made without a lock.
struct record_cache {
  std::array<void*, 64> records;
  std::uint32_t count;
  std::uint32_t refill;
};

/// Memory for records of one size, which one thread takes and another gives back. With `malloc`
/// that would put the dispatcher behind the locks of the threads that it serves.
class record_pool {
 public:
  explicit record_pool(std::size_t record_bytes) : record_bytes_(record_bytes) {}

  /// Throws if the host is out of memory.
  void* take(const site& at, record_cache& local);
  void give(record_cache& local, void* record) noexcept;
  void drain(record_cache& local) noexcept;

  /// Held across `fork`, so that the child finds the pool whole.
  adaptive_mutex& mutex() { return mutex_; }

 private:
  [[nodiscard]] void* allocate() const;
  void refill(const site& at, record_cache& local);

  std::size_t record_bytes_;
  alignas(cache_line) adaptive_mutex mutex_;
  std::vector<void*> free_;
};

}  // namespace sluice::detail
