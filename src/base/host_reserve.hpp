// Host memory that is held back for work that cannot be refused.
//
// The dispatcher cannot give up half way through a task, nor a destructor half way through a wait. So
// address space is set aside, in proportion to the records in use, and given up where `new` would
// fail such work. Calls that submit are refused until it can be had again.
#pragma once

#include <cstddef>
#include <mutex>
#include <sluice/detail/site.hpp>

namespace sluice::detail {

/// While it lasts, this thread's `new` may use the reserve, or with `false` may not.
class must_allocate {
 public:
  explicit must_allocate(bool holds = true);
  must_allocate(const must_allocate&) = delete;
  must_allocate& operator=(const must_allocate&) = delete;
  ~must_allocate();

 private:
  bool before_;
};

/// Makes the reserve whole, with room for what so many more records may need. Throws if the host
/// lacks the memory, unless this thread must allocate.
/// Within `must_allocate` it returns false instead, and allows one record.
bool reserve_host_memory(const site& at, std::size_t new_records);

/// Sets aside so much beyond the least reserve, if the host has plenty.
bool try_reserve_host_memory(index_t bytes) noexcept;

/// Held across `fork`.
std::mutex& host_reserve_mutex();

}  // namespace sluice::detail
