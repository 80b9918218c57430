#include "runtime/throttle.hpp"

#include <algorithm>

#include "runtime/this_thread.hpp"
#include "runtime/tuning.hpp"

namespace sluice::detail {

namespace {
constexpr std::uint32_t one_wake_up = 1U << 16U;
int references_in(std::uint32_t word) { return static_cast<int>(word % one_wake_up); }
void wake(allowance& sleeper) {
  sleeper.word += one_wake_up;
  futex_wake(&sleeper.word);
}
}  // namespace

void allowance::release() {
  auto* const address = &word;
  const int left = references_in(--word);
  if (left == 0) {
    delete this;
  } else if (left == tuning::task_allowance / 2) {
    futex_wake(address);
  }
}

allowance* throttle::enter_crowded() {
  thread_state& self = this_thread();
  if (self.recording != nullptr) return nullptr;
  // The pending tasks may all be waiting for the body that this thread runs. So a body sleeps only
  // while its tasks keep ending, and otherwise goes on for twice as long as the last time.
  const auto patience = self.running != nullptr ? std::optional<clock::duration>(tuning::patience) : std::nullopt;
  if (self.extra_tasks == nullptr) self.extra_tasks = new allowance;
  allowance& mine = *self.extra_tasks;
  for (;;) {
    const std::uint32_t seen = mine.word.load();
    if (references_in(seen) <= tuning::task_allowance) break;
    if (patience && mine.free_passes > 0) {
      --mine.free_passes;
      return nullptr;
    }
    std::unique_lock lock(mutex_);
    if (!crowded_) return nullptr;
    if (mine.word != seen) continue;
    sleepers_.insert(&mine);
    lock.unlock();
    futex_wait(mine.word, seen, patience);
    if (patience && mine.word == seen)
      mine.free_passes = mine.last_grant = std::max<index_t>(tuning::task_allowance, 2 * mine.last_grant);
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
  for (allowance* sleeper : sleepers_) wake(*sleeper);
}

void throttle::rouse(clock::time_point now, bool is_idle) {
  const bool has_come_to_rest = !std::exchange(was_idle_, is_idle) && is_idle;
  if (!crowded_.load(std::memory_order_relaxed) || !(has_come_to_rest || now - last_rousing_ >= tuning::patience))
    return;
  last_rousing_ = now;
  const std::scoped_lock lock(mutex_);
  for (allowance* sleeper : sleepers_) {
    if (references_in(sleeper->word) <= tuning::task_allowance) wake(*sleeper);
  }
}

}  // namespace sluice::detail
