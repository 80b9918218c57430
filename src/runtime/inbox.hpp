#pragma once

#include <memory>
#include <sluice/config.hpp>
#include <vector>

#include "runtime/sync.hpp"

namespace sluice::detail {

/// A pointer and what it means, in one word.
class letter {
 public:
  enum class kind : std::uint8_t {
    submitted,  ///< A chain of tasks
    finished,   ///< A task that another thread was running
    dropped,    ///< Storage with no handle left
    request,
  };

  letter() = default;
  letter(kind what, void* subject) : tagged_(static_cast<char*>(subject) + static_cast<int>(what)) {}

  [[nodiscard]] kind what() const { return static_cast<kind>(reinterpret_cast<std::uintptr_t>(tagged_) % 4); }
  [[nodiscard]] void* subject() const { return tagged_ - static_cast<int>(what()); }
  [[nodiscard]] bool empty() const { return tagged_ == nullptr; }

 private:
  char* tagged_ = nullptr;
};

/// The queue from every thread to the dispatcher. Letters arrive in the program's happens-before
/// order, and a sender that is descheduled in the middle of a post holds up no other.
class inbox {
 public:
  inbox();

  /// Returns about how many letters are unread. The inbox may be destroyed as soon as this one is
  /// read, even before this returns.
  index_t post(letter message) noexcept;
  /// Makes the reader look around once more, with no letter.
  void nudge() noexcept;

  /// Appends about `most` letters to `out`. Says whether there was a letter or a nudge.
  bool collect(std::vector<letter>& out, std::size_t most);
  /// How many letters the last `collect` left unread.
  [[nodiscard]] index_t backlog() const { return backlog_; }
  /// Sleeps until there is something to collect. May return early.
  void sleep(std::optional<clock::duration> limit);

 private:
  // The throttle stops 15,000 threads before they fill this. A full inbox would let them through
  // one letter for each wake-up.
  static constexpr std::uint64_t capacity = 1U << 20U;
  static constexpr std::uint64_t freed_at_once = 256;

  static constexpr std::uint64_t sleeping = 1;
  static constexpr std::uint64_t nudged = 2;
  static constexpr std::uint64_t one_ticket = 4;

  struct unmapper {
    void operator()(std::atomic<letter>* slots) const noexcept;
  };

  bool take(std::uint64_t ticket, std::vector<letter>& out);

  std::unique_ptr<std::atomic<letter>[], unmapper> slots_;
  alignas(cache_line) std::atomic<std::uint64_t> tail_ = 0;   // Tickets given out, and the two flags
  alignas(cache_line) std::atomic<std::uint64_t> freed_ = 0;  // Slots of tickets below this are free
  std::atomic<std::uint32_t> bell_ = 0;
  alignas(cache_line) std::uint64_t head_ = 0;
  index_t backlog_ = 0;
  std::vector<std::uint64_t> holes_;  // Tickets below the head whose letters had not come yet
};

}  // namespace sluice::detail
