#include "runtime/inbox.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace sluice::detail {

using namespace std::chrono_literals;

// Fresh pages are empty slots, and cost nothing until they are reached.
inbox::inbox() {
  void* pages = mmap(nullptr, capacity * sizeof(letter), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  madvise(pages, capacity * sizeof(letter), MADV_HUGEPAGE);
  slots_.reset(static_cast<std::atomic<letter>*>(pages));
}

void inbox::unmapper::operator()(std::atomic<letter>* slots) const noexcept {
  munmap(slots, capacity * sizeof(letter));
}

index_t inbox::post(letter message) noexcept {
  const std::uint64_t before = tail_.fetch_add(one_ticket, std::memory_order_acq_rel);
  const std::uint64_t ticket = before / one_ticket;
  auto* const bell = &bell_;
  const bool must_wake = (before & sleeping) != 0 && bell->exchange(1) == 0;
  const auto is_free = [&] { return ticket < freed_.load(std::memory_order_acquire) + capacity; };
  if (!is_free()) {
    if (must_wake) futex_wake(bell);
    while (!spin_until(20us, is_free)) std::this_thread::sleep_for(200us);
  }
  const auto unread = static_cast<index_t>(ticket - freed_.load(std::memory_order_relaxed) - freed_at_once);
  slots_[ticket % capacity].store(message, std::memory_order_release);
  if (must_wake) futex_wake(bell);
  return unread;
}

void inbox::nudge() noexcept {
  if ((tail_.fetch_or(nudged, std::memory_order_acq_rel) & sleeping) != 0 && bell_.exchange(1) == 0) {
    futex_wake(&bell_);
  }
}

bool inbox::take(std::uint64_t ticket, std::vector<letter>& out) {
  std::atomic<letter>& slot = slots_[ticket % capacity];
  const letter message = slot.load(std::memory_order_acquire);
  if (message.empty()) return false;
  slot.store({}, std::memory_order_relaxed);
  out.push_back(message);
  return true;
}

// A letter that happens before another was in its slot before the other's ticket was drawn. The tail
// is read first and the slots in ticket order, so the earlier one is always taken first. A hole can
// be stepped over: its post has not returned, and so nothing comes after it yet.
bool inbox::collect(std::vector<letter>& out, std::size_t most) {
  std::uint64_t tail = tail_.load(std::memory_order_acquire);
  const bool was_nudged = (tail & nudged) != 0;
  if (was_nudged) tail = tail_.fetch_and(~nudged, std::memory_order_acq_rel);

  const std::size_t had = out.size();
  std::erase_if(holes_, [&](std::uint64_t ticket) { return take(ticket, out); });
  const std::uint64_t freed = freed_.load(std::memory_order_relaxed);
  const std::uint64_t end = std::min({tail / one_ticket, head_ + most, freed + capacity});
  constexpr std::uint64_t ahead = 8 * cache_line / sizeof(letter);
  for (; head_ < end; ++head_) {
    if (head_ + ahead < end) prefetch_to_write(&slots_[(head_ + ahead) % capacity]);
    if (!take(head_, out)) holes_.push_back(head_);
  }

  backlog_ = static_cast<index_t>(tail / one_ticket - head_);

  // Every sender reads this, so it is written rarely.
  const std::uint64_t oldest = holes_.empty() ? head_ : holes_.front();
  if (oldest - freed >= freed_at_once || (oldest != freed && end == freed + capacity)) {
    freed_.store(oldest, std::memory_order_release);
  }
  return was_nudged || out.size() != had;
}

void inbox::sleep(std::optional<clock::duration> limit) {
  // A sender that is filling a hole will not ring.
  if (!holes_.empty()) limit = 50us;
  bell_.store(0);
  std::uint64_t quiet = head_ * one_ticket;
  if (!tail_.compare_exchange_strong(quiet, quiet | sleeping, std::memory_order_acq_rel)) {
    if (!holes_.empty()) std::this_thread::yield();
    return;
  }
  futex_wait(bell_, 0, limit);
  tail_.fetch_and(~sleeping, std::memory_order_acq_rel);
}

}  // namespace sluice::detail
