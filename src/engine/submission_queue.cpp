#include "engine/submission_queue.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "base/tuning.hpp"

namespace sluice::detail {

using namespace std::chrono_literals;

namespace {

// Sleeping on the lock would cost its holder a system call.
void take_back(std::unique_lock<adaptive_mutex>& reader) {
  if (!spin_until(2 * tuning::waiter_spin, [&] { return reader.try_lock(); })) reader.lock();
}

}  // namespace

// Fresh pages are empty slots, and cost nothing until they are reached.
submission_queue::submission_queue() {
  void* pages =
      mmap(nullptr, capacity * sizeof(queue_entry), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  madvise(pages, capacity * sizeof(queue_entry), MADV_HUGEPAGE);
  slots_.reset(static_cast<std::atomic<queue_entry>*>(pages));
  slots_[0].store({}, std::memory_order_relaxed);  // The first task would wait for a huge page to be cleared
}

void submission_queue::unmapper::operator()(std::atomic<queue_entry>* slots) const noexcept {
  munmap(slots, capacity * sizeof(queue_entry));
}

index_t submission_queue::post(queue_entry message) noexcept {
  const std::uint64_t before = tail_.fetch_add(one_ticket, std::memory_order_acq_rel);
  const std::uint64_t ticket = before / one_ticket;
  auto* const wake_word = &wake_word_;
  const bool must_wake = (before & sleeping) != 0 && wake_word->exchange(1) == 0;
  const auto is_free = [&] { return ticket < freed_.load(std::memory_order_acquire) + capacity; };
  if (!is_free()) {
    if (must_wake) futex_wake(wake_word);
    while (!spin_until(20us, is_free)) std::this_thread::sleep_for(200us);
  }
  const auto unread = static_cast<index_t>(ticket - freed_.load(std::memory_order_relaxed)) - freed_at_once;
  slots_[ticket % capacity].store(message, std::memory_order_release);
  if (must_wake) futex_wake(wake_word);
  return unread;
}

void submission_queue::nudge() noexcept {
  if ((tail_.fetch_or(nudged, std::memory_order_acq_rel) & sleeping) != 0 && wake_word_.exchange(1) == 0) {
    futex_wake(&wake_word_);
  }
}

bool submission_queue::take(std::uint64_t ticket, std::vector<queue_entry>& out) {
  std::atomic<queue_entry>& slot = slots_[ticket % capacity];
  const queue_entry message = slot.load(std::memory_order_acquire);
  if (message.empty()) return false;
  slot.store({}, std::memory_order_relaxed);
  out.push_back(message);
  return true;
}

// An entry that happens before another was in its slot before the other's ticket was drawn. The tail
// is read first and the slots in ticket order, so the earlier one is always taken first. A hole can
// be stepped over: its post has not returned, and so nothing comes after it yet.
bool submission_queue::collect(std::vector<queue_entry>& out, std::size_t most) {
  std::uint64_t tail = tail_.load(std::memory_order_acquire);
  const bool was_nudged = (tail & nudged) != 0;
  if (was_nudged) tail = tail_.fetch_and(~nudged, std::memory_order_acq_rel);

  // Every sender reads this, so it is written rarely.
  std::uint64_t freed = freed_.load(std::memory_order_relaxed);
  const std::uint64_t oldest = holes_.empty() ? head_ : holes_.front();
  if (static_cast<index_t>(oldest - freed) >= freed_at_once || (oldest != freed && head_ == freed + capacity)) {
    freed = oldest;
    freed_.store(freed, std::memory_order_release);
  }

  const std::size_t had = out.size();
  std::erase_if(holes_, [&](std::uint64_t ticket) { return take(ticket, out); });
  const std::uint64_t end = std::min({tail / one_ticket, head_ + most, freed + capacity});
  constexpr std::uint64_t ahead = 8 * cache_line / sizeof(queue_entry);
  for (; head_ < end; ++head_) {
    if (head_ + ahead < end) prefetch_to_write(&slots_[(head_ + ahead) % capacity]);
    if (!take(head_, out)) holes_.push_back(head_);
  }

  backlog_ = static_cast<index_t>(tail / one_ticket - head_);
  return was_nudged || out.size() != had;
}

void submission_queue::sleep(std::optional<clock::duration> limit, std::unique_lock<adaptive_mutex>& reader) {
  // A sender that is filling a hole will not wake it.
  if (!holes_.empty()) limit = 50us;
  wake_word_.store(0);
  std::uint64_t quiet = head_ * one_ticket;
  if (!tail_.compare_exchange_strong(quiet, quiet | sleeping, std::memory_order_acq_rel)) {
    if (!holes_.empty()) std::this_thread::yield();
    return;
  }
  reader.unlock();
  futex_wait(wake_word_, 0, limit);
  tail_.fetch_and(~sleeping, std::memory_order_acq_rel);
  take_back(reader);
}

void submission_queue::doze(clock::duration limit, std::unique_lock<adaptive_mutex>& reader) {
  if (!holes_.empty()) return sleep(limit, reader);
  is_dozing_ = true;
  for (bool goes_on = true; goes_on;) {
    const std::uint64_t quiet = head_ * one_ticket;
    const auto is_quiet = [&] { return tail_.load(std::memory_order_relaxed) == quiet; };
    reader.unlock();
    for (const auto end = clock::now() + limit; is_quiet() && clock::now() < end;) {
      std::this_thread::sleep_for(tuning::shortest_poll);
    }
    // The sender may be just about to wait, and its core is the warmer.
    spin_until(5us, [&] { return reader.mutex()->seems_held(); });
    take_back(reader);
    goes_on = !is_quiet() && holes_.empty() && tail_.load(std::memory_order_acquire) == head_ * one_ticket;
  }
  is_dozing_ = false;
}

}  // namespace sluice::detail
