#include "memory/late_releases.hpp"

#include <list>
#include <sluice/detail/exchange.hpp>
#include <utility>

#include "base/host_reserve.hpp"
#include "base/threads.hpp"
#include "memory/tuning.hpp"
#include "process/lifetime.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

namespace {

struct release_list {
  std::mutex mutex;
  std::list<std::function<bool()>>* attempts = new std::list<std::function<bool()>>;
  bool has_thread = false;
  bool may_have_thread = true;
};

release_list& due_releases() {
  static auto* const all = new release_list;
  return *all;
}

// What a deleter needs may be gone once the exit has begun.
void attempt_until_none_is_left() {
  release_list& due = due_releases();
  for (bool has_more = true; has_more;) {
    std::this_thread::sleep_for(tuning::release_delay);
    const bool is_exiting = this_process.is_exiting;
    if (!is_exiting) attempt_releases();
    const std::scoped_lock lock(due.mutex);
    has_more = due.has_thread = !is_exiting && due.may_have_thread && !due.attempts->empty();
  }
}

void keep_locked(release_list& due, std::list<std::function<bool()>> attempts) {
  due.attempts->splice(due.attempts->end(), attempts);
  if (due.has_thread || !due.may_have_thread || this_process.is_exiting) return;
  try {
    start_thread("sluice-release", &attempt_until_none_is_left).detach();
    due.has_thread = true;
  } catch (const std::system_error&) {
    return;  // They are left to the next call
  }
}

}  // namespace

void release_later(std::function<bool()> attempt) noexcept {
  const must_allocate throughout;
  std::list<std::function<bool()>> one;
  one.push_back(std::move(attempt));
  release_list& due = due_releases();
  const std::scoped_lock lock(due.mutex);
  keep_locked(due, std::move(one));
}

void attempt_releases() {
  if (this_thread().running != nullptr) return;
  release_list& due = due_releases();
  std::unique_lock lock(due.mutex);
  std::list<std::function<bool()>> own = std::exchange(*due.attempts, {});
  lock.unlock();
  own.remove_if([](const std::function<bool()>& attempt) { return attempt(); });
  if (own.empty()) return;
  lock.lock();
  keep_locked(due, std::move(own));
}

void stop_release_thread() {
  release_list& due = due_releases();
  std::unique_lock lock(due.mutex);
  due.may_have_thread = false;
  while (due.has_thread) {
    lock.unlock();
    std::this_thread::sleep_for(tuning::waiter_spin);
    lock.lock();
  }
}

std::mutex& late_releases_mutex() { return due_releases().mutex; }

// The parent's are neither called nor destroyed, as either could call CUDA.
void forget_late_releases_locked() {
  due_releases().attempts = new std::list<std::function<bool()>>;
  due_releases().has_thread = false;
}

}  // namespace sluice::detail
