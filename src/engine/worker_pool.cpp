#include "engine/worker_pool.hpp"

#include <unistd.h>

#include <fstream>
#include <system_error>

#include "base/cores.hpp"
#include "base/threads.hpp"
#include "engine/task_runner.hpp"
#include "engine/tuning.hpp"

namespace sluice::detail {

namespace {

// Each function of each thread is a source, so that Sluice's copies pass a thread's own host tasks.
std::uint32_t source_of(const task& next) {
  return static_cast<std::uint32_t>(
      ((reinterpret_cast<std::uintptr_t>(next.body) + next.source) * 0x9E3779B97F4A7C15U) >> 32U);
}

/// A thread that only waits for a core counts as running, which its CPU time would not show.
bool is_running(int thread) {
  std::string facts;
  std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), facts);
  return facts.find(") R ") != std::string::npos;
}

}  // namespace

worker_pool::worker_pool(task_runner& runner) : runner_(runner) { add_thread(); }

worker_pool::~worker_pool() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  has_work_.notify_all();
  for (worker& each : workers_) each.thread.join();
}

void worker_pool::push(std::span<task* const> tasks, clock::time_point now) {
  std::unique_lock lock(mutex_);
  if (queued_ == 0) {
    last_end_ = now;
    longest_gap_ = {};
  }
  for (task* each : tasks) {
    queue_.count_pending(source_of(*each), 1);
    each->place_in_queue = &queue_.push(each, source_of(*each));
  }
  queued_ += tasks.size();
  const std::size_t wanted = std::min(busy_ + queued_, static_cast<std::size_t>(usable_cores()));
  const bool must_wake = !has_spinner_;
  lock.unlock();
  if (must_wake) has_work_.notify_one();
  for (std::size_t have = size(); have < wanted; ++have) try_add_thread();
}

bool worker_pool::try_withdraw(task& queued, clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (queued.place_in_queue == nullptr) return false;
  *std::exchange(queued.place_in_queue, nullptr) = nullptr;
  queue_.count_pending(source_of(queued), -1);
  // Tasks that recurse leave others queued all the while, and a thread for each would not speed them up.
  next_look_ = std::max(next_look_, std::min(now + tuning::worker_start_delay, last_growth_ + tuning::stall_timeout));
  if (--queued_ != 0) return true;
  for (; !queue_.empty(); queue_.pop()) queue_.front();
  return true;
}

void worker_pool::note_end(clock::time_point now) {
  longest_gap_ = std::max(longest_gap_, now - std::exchange(last_end_, now));
}

bool worker_pool::needs_help() const {
  return was_refused_a_thread_ || size() >= static_cast<std::size_t>(usable_cores()) + tuning::workers_before_help;
}

void worker_pool::relieve(clock::time_point now) {
  if (now < next_look_) return;
  next_look_ = now + tuning::worker_start_delay;
  std::unique_lock lock(mutex_);
  const bool is_stuck = has_queue() && busy_ == size() && started_ == started_at_last_look_;
  started_at_last_look_ = started_;
  lock.unlock();
  if (!is_stuck || size() >= tuning::most_workers) return;
  if (has_running(wanted_running(now))) {
    next_look_ = now + tuning::look_at_running_workers;
    return;
  }
  last_growth_ = now;
  ++started_at_last_look_;  // The new worker's first task is no sign that the others are moving
  try_add_thread();
}

std::size_t worker_pool::wanted_running(clock::time_point now) const {
  const auto doubling =
      std::clamp<clock::duration>(2 * longest_gap_, tuning::quickest_doubling, tuning::slowest_doubling);
  const clock::duration stalled = now - last_end_ - doubling / 5;
  const auto doublings = std::min<std::int64_t>(stalled / doubling, std::bit_width(tuning::most_workers));
  return static_cast<std::size_t>(usable_cores()) + (stalled < clock::duration() ? 0 : std::size_t{1} << doublings);
}

// Thousands may be asleep, so only a few of those are looked at again each time.
bool worker_pool::has_running(std::size_t count) {
  if (size() < count) return false;
  for (int i = 0; i < tuning::sleepers_rechecked; ++i) workers_[next_to_recheck_++ % size()].was_asleep = false;
  for (worker& each : workers_) {
    each.was_asleep = each.was_asleep || !is_running(each.id);
    if (!each.was_asleep && --count == 0) return true;
  }
  return false;
}

void worker_pool::add_thread() {
  worker& added = workers_.emplace_back();
  try {
    added.thread = start_thread("sluice-worker", [this, &added] {
      added.id = gettid();
      serve();
    });
  } catch (...) {
    workers_.pop_back();
    throw;
  }
}

void worker_pool::try_add_thread() {
  try {
    add_thread();
  } catch (const std::system_error&) {
    was_refused_a_thread_ = true;  // Those there are carry on, and `relieve` tries again
  }
}

task* worker_pool::pop() {
  task* next = nullptr;
  for (; next == nullptr; queue_.pop()) next = queue_.front();
  next->place_in_queue = nullptr;
  queue_.count_pending(source_of(*next), -1);
  --queued_;
  return next;
}

void worker_pool::serve() {
  std::unique_lock lock(mutex_);
  for (bool was_batch = false;;) {
    if (!has_queue() && !has_spinner_) {
      has_spinner_ = true;
      lock.unlock();
      spin_until(was_batch ? tuning::spin_after_a_batch : tuning::worker_spin, [this] { return has_queue(); });
      lock.lock();
      has_spinner_ = false;
    }
    has_work_.wait(lock, [this] { return stopping_ || has_queue(); });
    if (!has_queue()) return;
    task* next = pop();
    was_batch = next->op->is_batch;
    ++busy_;
    ++started_;
    const bool has_more = has_queue();
    lock.unlock();
    if (has_more) has_work_.notify_one();
    runner_.run_on_worker(*next);
    lock.lock();
    --busy_;
  }
}

}  // namespace sluice::detail
