#include "engine/throttle.hpp"

#include <algorithm>

#include "base/tuning.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

allowance* throttle::enter_crowded() {
  thread_state& self = this_thread();
  if (self.recording != nullptr) return nullptr;
  // The pending tasks may all be waiting for the body that this thread runs. So a body sleeps only
  // while its tasks keep ending, and otherwise goes on for twice as long as the last time.
  const auto timeout = self.running != nullptr ? std::optional<clock::duration>(tuning::stall_timeout) : std::nullopt;
  if (self.extra_tasks == nullptr) self.extra_tasks = new allowance;
  allowance& mine = *self.extra_tasks;
  for (;;) {
    const std::uint32_t seen = mine.word.load();
    if (allowance::references_in(seen) <= allowance::most_tasks) break;
    if (timeout && mine.free_passes > 0) {
      --mine.free_passes;
      return nullptr;
    }
    std::unique_lock lock(mutex_);
    if (!crowded_) return nullptr;
    if (mine.word != seen) continue;
    sleepers_.insert(&mine);
    lock.unlock();
    futex_wait(mine.word, seen, timeout);
    if (timeout && mine.word == seen)
      mine.free_passes = mine.last_grant = std::max<index_t>(allowance::most_tasks, 2 * mine.last_grant);
    lock.lock();
    sleepers_.erase(&mine);
  }
  mine.free_passes = mine.last_grant = 0;
  ++mine.word;
  return &mine;
}

void throttle::set_pending(index_t tasks) {
  if (!crowded_.load(std::memory_order_relaxed)) {
    if (tasks >= limit_) crowded_ = true;
    return;
  }
  // Room is made in one piece, so that a sleeper is woken for many tasks and not for each.
  if (tasks > limit_ - 1 - limit_ / 4) return;
  const std::scoped_lock lock(mutex_);
  crowded_ = false;
  for (allowance* sleeper : sleepers_) sleeper->wake();
}

void throttle::wake_stragglers(clock::time_point now, bool is_idle) {
  const bool has_come_to_rest = !std::exchange(was_idle_, is_idle) && is_idle;
  if (!crowded_.load(std::memory_order_relaxed) || !(has_come_to_rest || now - last_waking_ >= tuning::stall_timeout))
    return;
  last_waking_ = now;
  const std::scoped_lock lock(mutex_);
  for (allowance* sleeper : sleepers_) {
    if (allowance::references_in(sleeper->word) <= allowance::most_tasks) sleeper->wake();
  }
}

}  // namespace sluice::detail
