#include "base/host_reserve.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <new>
#include <utility>

#include "base/host_memory.hpp"
#include "base/tuning.hpp"

namespace sluice::detail {

namespace {

constinit thread_local bool may_use_reserve = false;

/// Its pages are never touched, so they count against the process's limits and take no memory.
class host_reserve {
 public:
  [[nodiscard]] bool holds(index_t bytes) const { return held_.load(std::memory_order_relaxed) >= bytes; }

  bool try_hold(index_t bytes) {
    if (holds(bytes)) return true;
    const std::scoped_lock lock(mutex);
    if (held_ >= bytes) return true;
    const index_t wanted = round_up(bytes, tuning::reserve_step);
    void* moved = held_ == 0 ? mmap(nullptr, size(wanted), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                             : mremap(pages_, size(held_), size(wanted), MREMAP_MAYMOVE);
    if (moved == MAP_FAILED) return false;
    pages_ = static_cast<char*>(moved);
    held_ = wanted;
    return true;
  }

  /// `new` tries again after each part.
  bool give_up_part() {
    const std::scoped_lock lock(mutex);
    if (held_ == 0) return false;
    held_ -= tuning::reserve_step;
    munmap(pages_ + held_, size(tuning::reserve_step));
    return true;
  }

  std::mutex mutex;
  std::atomic<index_t> records = 0;

 private:
  static std::size_t size(index_t bytes) { return static_cast<std::size_t>(bytes); }

  char* pages_ = nullptr;
  std::atomic<index_t> held_ = 0;
};

constinit host_reserve reserve;
constinit std::atomic<std::new_handler> programs_handler = nullptr;

void on_failed_new() {
  if (may_use_reserve && reserve.give_up_part()) return;
  if (const std::new_handler theirs = programs_handler) return theirs();
  throw std::bad_alloc();
}

}  // namespace

must_allocate::must_allocate(bool holds) : before_(std::exchange(may_use_reserve, holds)) {}
must_allocate::~must_allocate() { may_use_reserve = before_; }

bool reserve_host_memory(const site& at, std::size_t new_records) {
  [[maybe_unused]] static const bool is_installed = (programs_handler = std::set_new_handler(on_failed_new), true);
  // What the records so far have needed is kept for reuse, so after a shortage they need only the least reserve.
  const auto more = static_cast<index_t>(new_records);
  const index_t covered = more == 0 ? 0 : reserve.records + more;
  const bool is_held = reserve.try_hold(tuning::least_reserve + covered * tuning::reserve_for_a_record);
  if (!is_held && !may_use_reserve) {
    const must_allocate for_the_text;
    reject(at, "out of host memory, with {} records of tasks and data. Wait for some tasks, or lower pending_limit",
           {reserve.records});
  }
  if (more != 0) reserve.records += is_held ? more : 1;
  return is_held;
}

bool try_reserve_host_memory(index_t bytes) noexcept {
  if (reserve.holds(tuning::least_reserve + bytes)) return true;
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  const rlim_t room = std::min(address_space.rlim_cur, static_cast<rlim_t>(host_memory_bytes()));
  const rlim_t wanted = std::bit_ceil(static_cast<rlim_t>(bytes));  // A growing backlog makes few system calls
  return wanted <= room / tuning::backlog_reserve_divisor &&
         reserve.try_hold(tuning::least_reserve + static_cast<index_t>(wanted));
}

std::mutex& host_reserve_mutex() { return reserve.mutex; }

}  // namespace sluice::detail
