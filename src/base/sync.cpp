#include "base/sync.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/tuning.hpp"

namespace sluice::detail {

void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t value, std::optional<clock::duration> limit) {
  timespec timeout{};
  if (limit) {
    const auto whole = std::chrono::floor<std::chrono::seconds>(*limit);
    timeout.tv_sec = whole.count();
    timeout.tv_nsec = std::chrono::nanoseconds(*limit - whole).count();
  }
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, limit ? &timeout : nullptr);
}

void futex_wake(std::atomic<std::uint32_t>* word) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1); }

namespace {
alignas(cache_line) std::atomic<clock::time_point> busy_until;
}

void yield_core() {
  const auto before = clock::now();
  std::this_thread::yield();
  if (const auto after = clock::now(); after - before >= tuning::lost_slice) {
    busy_until.store(after + tuning::busy_spell, std::memory_order_relaxed);
  }
}

bool spinning_pays(clock::time_point now) { return now >= busy_until.load(std::memory_order_relaxed); }

}  // namespace sluice::detail
