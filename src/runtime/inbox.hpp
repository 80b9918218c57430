#pragma once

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
  inbox() : slots_(capacity) {}

  /// The inbox may be destroyed as soon as the letter is read, even before this returns.
  void post(letter message) noexcept;
  /// Makes the reader look around once more, with no letter.
  void nudge() noexcept;

  /// Appends letters to `out`. Says whether there was a letter or a nudge.
  bool collect(std::vector<letter>& out);
  /// Sleeps until there is something to collect. May return early.
  void sleep(std::optional<clock::duration> limit);

 private:
  static constexpr std::uint64_t capacity = 16384;
  static constexpr std::uint64_t letters_per_collect = 4096;
  static constexpr std::uint64_t sleeping = 1;
  static constexpr std::uint64_t nudged = 2;
  static constexpr std::uint64_t one_ticket = 4;

  bool take(std::uint64_t ticket, std::vector<letter>& out);

  std::vector<std::atomic<letter>> slots_;
  alignas(cache_line) std::atomic<std::uint64_t> tail_ = 0;   // Tickets given out, and the two flags
  alignas(cache_line) std::atomic<std::uint64_t> freed_ = 0;  // Slots of tickets below this are free
  std::atomic<std::uint32_t> bell_ = 0;
  alignas(cache_line) std::uint64_t head_ = 0;
  std::vector<std::uint64_t> holes_;  // Tickets below the head whose letters had not come yet
};

}  // namespace sluice::detail
