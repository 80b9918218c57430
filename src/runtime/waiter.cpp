#include "runtime/waiter.hpp"

#include "runtime/tuning.hpp"

namespace sluice::detail {

namespace {
alignas(cache_line) std::atomic<int> waiting_threads = 0;
}

void waiter::wait() {
  const auto is_done = [this] { return state_.load(std::memory_order_acquire) == done; };
  if (waiting_threads.fetch_add(1, std::memory_order_relaxed) < usable_cores()) {
    spin_until(tuning::waiter_spin, is_done);
  }
  if (std::uint32_t expected = awake; state_.compare_exchange_strong(expected, asleep)) {
    while (!is_done()) futex_wait(state_, asleep);
  }
  waiting_threads.fetch_sub(1, std::memory_order_relaxed);
  for (waiter* child : children_) {
    if (child != nullptr) child->wake();
  }
}

void waiter::wake() {
  auto* word = &state_;
  word->store(done, std::memory_order_release);
  futex_wake(word);
}

void wake_list::wake_all() {
  for (waiter* each : waiters_) __builtin_prefetch(&each->state_, 1);
  std::erase_if(waiters_, [](waiter* each) {
    std::uint32_t expected = waiter::awake;
    return each->state_.compare_exchange_strong(expected, waiter::done);
  });
  constexpr std::size_t fan_out = std::tuple_size_v<decltype(waiter::children_)>;
  for (std::size_t i = 1; i < waiters_.size(); ++i) {
    waiters_[(i - 1) / fan_out]->children_[(i - 1) % fan_out] = waiters_[i];
  }
  if (!waiters_.empty()) waiters_.front()->wake();
  waiters_.clear();
}

}  // namespace sluice::detail
