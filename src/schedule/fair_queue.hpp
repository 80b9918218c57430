#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>

#include "schedule/tuning.hpp"

namespace sluice::detail::schedule {

/// Tasks that could start now. They stand in lines, and the turn goes to the line that has had the
/// least time. Sources with few tasks pending share the first line, and the others are spread out by
/// that count and by their number. So a flood holds up neither a small job nor many quick tasks.
template <std::copyable Task>
class fair_queue {
 public:
  void count_pending(std::uint32_t source, int change) { pending_[source % pending_.size()] += change; }

  /// The reference holds until the task is popped or shuffled.
  Task& push(Task id, std::uint32_t source) {
    const std::size_t index = line_of(source);
    line& joined = lines_[index];
    joined.had = std::max(joined.had, had_before_turn_);  // No time is saved up while there is nothing to do
    occupied_ |= bit(index);
    ++size_;
    return joined.tasks.emplace_back(id);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  /// The task whose turn it is. It stays so until it is popped.
  Task front() {
    if (!std::exchange(is_turn_given_, true)) {
      turn_ = neediest();
      had_before_turn_ = lines_[turn_].had;
      if (had_before_turn_ > std::chrono::milliseconds(100)) count_afresh();
    }
    return lines_[turn_].tasks.front();
  }

  /// The task so many places behind `front()` in its line.
  [[nodiscard]] std::optional<Task> behind_front(std::size_t places) const {
    const std::deque<Task>& tasks = lines_[turn_].tasks;
    return places < tasks.size() ? std::optional(tasks[places]) : std::nullopt;
  }

  void pop() {
    lines_[turn_].tasks.pop_front();
    if (lines_[turn_].tasks.empty()) occupied_ &= ~bit(turn_);
    --size_;
    is_turn_given_ = false;
    charge(tuning::least_turn);
  }

  /// Counts the time of the task popped last. More than fills a lane takes nothing more from the others.
  void charge(duration time) { lines_[turn_].had += std::min(time, tuning::lane_budget); }

  /// Whether the line of the task popped last has run dry, and has had much less time than those that have not.
  [[nodiscard]] bool is_last_line_owed() const {
    return !empty() && lines_[turn_].tasks.empty() && lines_[neediest()].had - lines_[turn_].had >= tuning::long_step;
  }

  /// Gives the turn to the task that `choice` picks.
  void shuffle(std::size_t choice) {
    front();
    std::deque<Task>& tasks = lines_[turn_].tasks;
    std::swap(tasks.front(), tasks[choice % tasks.size()]);
  }

 private:
  struct line {
    std::deque<Task> tasks;
    duration had{};
  };

  static constexpr std::size_t levels = 4;  // From 16 tasks pending, and each from 8 times as many
  static constexpr std::size_t lines_in_a_level = 8;

  static std::uint64_t bit(std::size_t index) { return std::uint64_t{1} << index; }

  [[nodiscard]] std::size_t line_of(std::uint32_t source) const {
    const auto pending = static_cast<unsigned>(pending_[source % pending_.size()]);
    const std::size_t level = std::min(static_cast<std::size_t>(std::bit_width(pending / 16) + 2) / 3, levels);
    return level == 0 ? 0 : level * lines_in_a_level - source % lines_in_a_level;
  }

  [[nodiscard]] std::size_t neediest() const {
    auto best = static_cast<std::size_t>(std::countr_zero(occupied_));
    for (std::uint64_t rest = occupied_; (rest &= rest - 1) != 0;) {
      const auto rival = static_cast<std::size_t>(std::countr_zero(rest));
      if (lines_[rival].had < lines_[best].had) best = rival;
    }
    return best;
  }

  /// Only differences matter, and the sums must not overflow.
  void count_afresh() {
    for (line& each : lines_) each.had = std::max(each.had - had_before_turn_, duration{});
    had_before_turn_ = {};
  }

  std::array<line, 1 + levels * lines_in_a_level> lines_;
  std::array<int, 4096> pending_{};  // Sources that share an entry only share a level
  std::uint64_t occupied_ = 0;
  duration had_before_turn_{};
  std::size_t turn_ = 0;
  bool is_turn_given_ = false;
  std::size_t size_ = 0;
};

}  // namespace sluice::detail::schedule
