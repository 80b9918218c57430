#pragma once

#include <vector>

#include "runtime/sync.hpp"
#include "runtime/this_thread.hpp"

namespace sluice::detail {

/// Memory for records of one size, which one thread takes and another gives back. With `malloc`
/// that would put the dispatcher behind the locks of the threads that it serves.
class record_pool {
 public:
  explicit record_pool(std::size_t record_bytes) : record_bytes_(record_bytes) {}

  void* take(record_cache& local);
  void give(record_cache& local, void* record) noexcept;
  void drain(record_cache& local) noexcept;

  /// Held across `fork`, so that the child finds the pool whole.
  brief_mutex& mutex() { return mutex_; }

 private:
  [[nodiscard]] void* allocate() const;
  void refill(record_cache& local);

  std::size_t record_bytes_;
  alignas(cache_line) brief_mutex mutex_;
  std::vector<void*> free_;
};

record_pool& task_pool();
record_pool& storage_pool();

}  // namespace sluice::detail
