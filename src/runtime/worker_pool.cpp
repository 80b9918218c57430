#include "runtime/worker_pool.hpp"

#include <system_error>

#include "runtime/task.hpp"
#include "runtime/tuning.hpp"

namespace sluice::detail {

namespace {
// Each function of each thread is a source, so that Sluice's copies pass a thread's own host tasks.
std::uint32_t source_of(const task& next) {
  return static_cast<std::uint32_t>(
      ((reinterpret_cast<std::uintptr_t>(next.body) + next.source) * 0x9E3779B97F4A7C15U) >> 32U);
}
}  // namespace

worker_pool::worker_pool(std::function<void(task&)> run) : run_(std::move(run)) {
  threads_.emplace_back([this] { serve(); });
}

worker_pool::~worker_pool() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void worker_pool::push(std::span<task* const> tasks) {
  std::unique_lock lock(mutex_);
  for (task* each : tasks) {
    queue_.count_pending(source_of(*each), 1);
    queue_.push(each, source_of(*each));
  }
  queued_ = queue_.size();
  const std::size_t wanted = std::min(busy_ + queue_.size(), static_cast<std::size_t>(usable_cores()));
  const bool must_wake = !has_spinner_;
  lock.unlock();
  if (must_wake) has_work_.notify_one();
  for (std::size_t have = threads_.size(); have < wanted; ++have) try_add_thread();
}

void worker_pool::relieve(clock::time_point now) {
  if (now - last_look_ < tuning::worker_patience) return;
  last_look_ = now;
  std::unique_lock lock(mutex_);
  const bool is_stuck = !queue_.empty() && busy_ == threads_.size() && started_ == started_at_last_look_;
  // The new worker's first task is no sign that the others are moving.
  started_at_last_look_ = started_ + (is_stuck ? 1 : 0);
  lock.unlock();
  if (is_stuck && threads_.size() < tuning::most_workers) try_add_thread();
}

void worker_pool::try_add_thread() {
  try {
    threads_.emplace_back([this] { serve(); });
  } catch (const std::system_error&) {
    // The system has no thread to give. Those there are carry on, and `relieve` tries again.
    return;
  }
}

void worker_pool::serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    if (queue_.empty() && !has_spinner_) {
      has_spinner_ = true;
      lock.unlock();
      spin_until(tuning::worker_spin, [this] { return has_queue(); });
      lock.lock();
      has_spinner_ = false;
    }
    has_work_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
    if (queue_.empty()) return;
    task* next = queue_.front();
    queue_.pop();
    queue_.count_pending(source_of(*next), -1);
    queued_ = queue_.size();
    ++busy_;
    ++started_;
    const bool has_more = !queue_.empty();
    lock.unlock();
    if (has_more) has_work_.notify_one();
    run_(*next);
    lock.lock();
    --busy_;
  }
}

}  // namespace sluice::detail
