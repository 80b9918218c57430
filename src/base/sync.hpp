// Sleeping, waking and brief spinning.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <thread>

#include "base/prefetch.hpp"

namespace sluice::detail {

using clock = std::chrono::steady_clock;

/// Sleeps while `word` holds `value`. May return early.
void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t value, std::optional<clock::duration> limit = {});
/// Unlike `atomic::notify_one`, this is harmless if the word has been destroyed meanwhile.
void futex_wake(std::atomic<std::uint32_t>* word);

inline void cpu_relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Lets another thread have the core.
void yield_core();
/// False for a while after `yield_core` took long. On a busy machine each one costs a time slice,
/// whereas a sleeper gets its core back as soon as it is woken.
bool spinning_pays(clock::time_point now);

/// Polls `done` for up to `limit`, giving way to any thread that wants the core.
template <std::predicate Done>
bool spin_until(clock::duration limit, const Done& done) {
  constexpr int polls_per_yield = 64;
  const auto deadline = clock::now() + limit;
  for (;;) {
    for (int poll = 0; poll < polls_per_yield; ++poll) {
      if (done()) return true;
      cpu_relax();
    }
    if (const auto now = clock::now(); now >= deadline || !spinning_pays(now)) return false;
    yield_core();
  }
}

/// A mutex for sections so short that sleeping for one costs more than waiting it out.
class adaptive_mutex {
 public:
  void lock() {
    constexpr int tries = 64;
    for (int attempt = 0; attempt < tries; ++attempt) {
      if (try_lock()) return;
      cpu_relax();
    }
    mutex_.lock();
    held_.store(true, std::memory_order_relaxed);
  }
  [[nodiscard]] bool seems_held() const { return held_.load(std::memory_order_relaxed); }
  bool try_lock() {
    if (seems_held() || !mutex_.try_lock()) return false;
    held_.store(true, std::memory_order_relaxed);
    return true;
  }
  void unlock() {
    held_.store(false, std::memory_order_relaxed);
    mutex_.unlock();
  }

 private:
  std::mutex mutex_;
  std::atomic<bool> held_ = false;  // Only a hint, which can be read without taking the cache line
};

}  // namespace sluice::detail
