#include "base/record_pool.hpp"

#include <algorithm>

#include "base/host_reserve.hpp"

namespace sluice::detail {

namespace {
// Reuse would hide a record's use after its end from AddressSanitizer.
#ifdef __SANITIZE_ADDRESS__
constexpr bool reuses = false;
#else
constexpr bool reuses = true;
#endif
}  // namespace

void* record_pool::allocate() const { return ::operator new(record_bytes_, std::align_val_t{cache_line}); }

void* record_pool::take(const site& at, record_cache& local) {
  if (!reuses) return allocate();
  if (local.count == 0) refill(at, local);
  void* record = local.records[--local.count];
  // The dispatcher had the next record last. Fetch it while this one is being filled.
  if (local.count > 0) prefetch_to_write(local.records[local.count - 1], record_bytes_);
  return record;
}

// A caller that cannot be refused gets no records ahead in a shortage. Or it might be the one to refill each time.
void record_pool::refill(const site& at, record_cache& local) {
  const bool has_reserve = reserve_host_memory(at, 0);
  // Threads that submit little keep few records, as there may be thousands of them.
  constexpr std::uint32_t most = 48;
  local.refill = std::min(local.refill + 1, 4 * most);
  std::size_t wanted = has_reserve ? std::max(4U, local.refill / 4) : 1;
  {
    const std::scoped_lock lock(mutex_);
    const auto first = free_.end() - static_cast<std::ptrdiff_t>(std::min(wanted, free_.size()));
    local.count = static_cast<std::uint32_t>(free_.end() - first);
    std::copy(first, free_.end(), local.records.begin());
    free_.erase(first, free_.end());
  }
  if (local.count != 0) return;
  if (!reserve_host_memory(at, wanted)) wanted = 1;
  const must_allocate for_records;
  while (local.count < wanted) {
    local.records[local.count] = allocate();
    ++local.count;
  }
}

void record_pool::give(record_cache& local, void* record) noexcept {
  if (!reuses) {
    ::operator delete(record, std::align_val_t{cache_line});
    return;
  }
  if (local.count == local.records.size()) drain(local);
  local.records[local.count++] = record;
}

void record_pool::drain(record_cache& local) noexcept {
  const must_allocate for_the_list;
  const std::scoped_lock lock(mutex_);
  free_.insert(free_.end(), local.records.begin(), local.records.begin() + local.count);
  local.count = 0;
}

}  // namespace sluice::detail
