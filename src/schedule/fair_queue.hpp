#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <deque>
#include <optional>

namespace sluice::detail::schedule {

/// Tasks that could start now. They are kept apart by how many tasks their source has pending, and
/// the levels take turns, so that a flood from one source does not hold up another's small job.
template <std::copyable Task>
class fair_queue {
 public:
  void count_pending(std::uint32_t source, int change) { pending_[source % pending_.size()] += change; }

  void push(Task id, std::uint32_t source) {
    const auto pending = static_cast<unsigned>(pending_[source % pending_.size()]);
    const auto level = static_cast<std::size_t>(std::bit_width(pending / 16) + 2) / 3;
    levels_[std::min(level, levels_.size() - 1)].push_back(id);
    ++size_;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  /// The task whose turn it is. It stays so until it is popped.
  Task front() {
    while (levels_[turn_].empty()) turn_ = (turn_ + 1) % levels_.size();
    return levels_[turn_].front();
  }

  /// The task so many places behind `front()` on its level.
  [[nodiscard]] std::optional<Task> behind_front(std::size_t places) const {
    return places < levels_[turn_].size() ? std::optional(levels_[turn_][places]) : std::nullopt;
  }

  void pop() {
    levels_[turn_].pop_front();
    --size_;
    if (size_ != levels_[turn_].size()) turn_ = (turn_ + 1) % levels_.size();
  }

  /// Gives the turn to the task that `choice` picks.
  void shuffle(std::size_t choice) {
    front();
    std::swap(levels_[turn_].front(), levels_[turn_][choice % levels_[turn_].size()]);
  }

 private:
  std::array<std::deque<Task>, 5> levels_;
  std::array<int, 4096> pending_{};  // Sources that share an entry only share a level
  std::size_t turn_ = 0;
  std::size_t size_ = 0;
};

}  // namespace sluice::detail::schedule
