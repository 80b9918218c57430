#pragma once

#include <memory>
#include <sluice/config.hpp>
#include <vector>

#include "base/sync.hpp"

namespace sluice::detail {

/// A pointer and what it means, in one word.
class queue_entry {
 public:
  enum class kind : std::uint8_t {
    submitted,  ///< A chain of tasks
    finished,   ///< A task that another thread was running
    dropped,    ///< Storage with no handle left
    request,
  };

  queue_entry() = default;
  queue_entry(kind what, void* subject) : tagged_(static_cast<char*>(subject) + static_cast<int>(what)) {}

  [[nodiscard]] kind what() const { return static_cast<kind>(reinterpret_cast<std::uintptr_t>(tagged_) % 4); }
  [[nodiscard]] void* subject() const { return tagged_ - static_cast<int>(what()); }
  [[nodiscard]] bool empty() const { return tagged_ == nullptr; }

 private:
  char* tagged_ = nullptr;
};

/// The queue from every thread to the dispatcher. Entries arrive in the program's happens-before
/// order, and a sender that is descheduled in the middle of a post holds up no other.
class submission_queue {
 public:
  static constexpr index_t freed_at_once = 256;

  submission_queue();

  /// Returns how many entries are unread, less up to `freed_at_once`. Those that were collected last count as unread.
  /// The queue may be destroyed as soon as this one is read, even before this returns.
  index_t post(queue_entry message) noexcept;
  /// Makes the reader look around once more, with no entry.
  void nudge() noexcept;

  /// Appends about `most` entries to `out`. Says whether there was an entry or a nudge.
  bool collect(std::vector<queue_entry>& out, std::size_t most);
  /// How many entries the last `collect` left unread.
  [[nodiscard]] index_t backlog() const { return backlog_; }
  /// Sleeps until an entry or a nudge comes, and may return early. `reader` guards these calls, and is free
  /// meanwhile for another thread to collect.
  void sleep(std::optional<clock::duration> limit, std::unique_lock<adaptive_mutex>& reader);
  /// The same, but it looks out for them itself, and senders do not wake it. If another thread has collected them all,
  /// it begins again.
  void doze(clock::duration limit, std::unique_lock<adaptive_mutex>& reader);
  [[nodiscard]] bool is_dozing() const { return is_dozing_; }

 private:
  // The throttle stops 15,000 threads before they fill this. A full queue would let them through
  // one entry for each wake-up.
  static constexpr std::uint64_t capacity = 1U << 20U;

  static constexpr std::uint64_t sleeping = 1;
  static constexpr std::uint64_t nudged = 2;
  static constexpr std::uint64_t one_ticket = 4;

  struct unmapper {
    void operator()(std::atomic<queue_entry>* slots) const noexcept;
  };

  bool take(std::uint64_t ticket, std::vector<queue_entry>& out);

  std::unique_ptr<std::atomic<queue_entry>[], unmapper> slots_;
  alignas(cache_line) std::atomic<std::uint64_t> tail_ = 0;   // Tickets given out, and the two flags
  alignas(cache_line) std::atomic<std::uint64_t> freed_ = 0;  // Slots of tickets below this are free
  std::atomic<std::uint32_t> wake_word_ = 0;
  alignas(cache_line) std::uint64_t head_ = 0;
  index_t backlog_ = 0;
  bool is_dozing_ = false;
  std::vector<std::uint64_t> holes_;  // Tickets below the head whose entries had not come yet
};

}  // namespace sluice::detail
