// The shape of a window of tasks: what is left of them when their arguments and sizes are taken away.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <vector>

#include "schedule/types.hpp"

namespace sluice::detail::schedule {

/// Which of the 128 tasks before one it must follow.
class back_edges {
 public:
  static constexpr std::size_t reach = 128;

  static back_edges all() {
    back_edges made;
    made.words_.fill(~std::uint64_t{0});
    return made;
  }

  /// `distance` is from 1 to `reach`.
  void add(std::size_t distance) { words_[(distance - 1) / 64] |= std::uint64_t{1} << ((distance - 1) % 64); }
  [[nodiscard]] bool has(std::size_t distance) const {
    return ((words_[(distance - 1) / 64] >> ((distance - 1) % 64)) & 1U) != 0;
  }
  /// Takes those of a task that came `distance` earlier, which is below `reach`.
  void inherit(const back_edges& earlier, std::size_t distance) {
    const auto [low, high] = earlier.words_;
    if (distance >= 64) {
      words_[1] |= low << (distance - 64);
    } else {
      words_[0] |= low << distance;
      words_[1] |= (high << distance) | (low >> 1U >> (63 - distance));
    }
  }
  /// Keeps those up to `distance`, which is below `reach`.
  void trim(std::size_t distance) {
    words_[distance / 64] &= (std::uint64_t{1} << (distance % 64)) - 1;
    if (distance < 64) words_[1] = 0;
  }
  [[nodiscard]] std::size_t count() const {
    return static_cast<std::size_t>(std::popcount(words_[0])) + static_cast<std::size_t>(std::popcount(words_[1]));
  }
  /// Whether it has all up to `distance`, which is below `reach`.
  [[nodiscard]] bool has_all(std::size_t distance) const {
    const int low = std::countr_one(words_[0]);
    return static_cast<std::size_t>(low < 64 ? low : low + std::countr_one(words_[1])) >= distance;
  }
  [[nodiscard]] std::uint64_t hash() const { return words_[0] + 0x9E3779B97F4A7C15U * words_[1]; }

  friend bool operator==(const back_edges&, const back_edges&) = default;

 private:
  std::array<std::uint64_t, 2> words_{};
};

struct member_shape {
  std::uintptr_t code = 0;
  std::uint32_t form = 0;
  bool mergeable = false;
  // No part of the shape. They guide the cuts, and the choice of members that share a launch.
  bool is_call = false;
  std::uint16_t weight = 0;
  std::int64_t work = 0;
  back_edges follows;

  static member_shape of(const task_traits& task) {
    return {.code = task.code,
            .form = task.form,
            .mergeable = task.mergeable,
            .is_call = task.where == executor::call,
            .weight = static_cast<std::uint16_t>(std::min<std::uint32_t>(task.weight, UINT16_MAX)),
            .work = task.work,
            .follows = {}};
  }
  /// A hash of what decides its launch.
  [[nodiscard]] std::uint64_t token() const {
    return mix(code ^ (std::uint64_t{form} << 32U) ^ (mergeable ? std::uint64_t{1} << 31U : 0));
  }
  static std::uint64_t mix(std::uint64_t bits) {
    bits *= 0x9E3779B97F4A7C15U;
    return bits ^ (bits >> 29U);
  }

  friend bool operator==(const member_shape& a, const member_shape& b) {
    return a.code == b.code && a.form == b.form && a.mergeable == b.mergeable && a.follows == b.follows;
  }
};

inline std::uint64_t hash_of(std::span<const member_shape> shapes) {
  std::uint64_t hash = 0;
  for (const member_shape& each : shapes) hash = member_shape::mix(hash + each.token() + each.follows.hash());
  return hash;
}

/// Up to `back_edges::reach` tasks, as a graph of launches.
class pattern {
 public:
  using index = std::uint8_t;

  /// One launch: a task, or mergeable ones of the same code and depth and about the same size.
  struct node {
    std::vector<index> members;
    std::vector<index> follows;  ///< Earlier nodes, with no edge that the others imply
    int depth = 0;               ///< Never falls from one node to the next
    bool is_last = true;         ///< No node follows it
  };

  explicit pattern(std::span<const member_shape> members);

  /// No other pattern in the process has had this number.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }
  [[nodiscard]] std::span<const member_shape> members() const { return members_; }
  [[nodiscard]] std::span<const node> nodes() const { return nodes_; }
  /// The most members at one depth.
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] bool has_calls() const { return has_calls_; }
  /// Whether the last member follows all the others.
  [[nodiscard]] bool ends_in_one_member() const { return members_.back().follows.has_all(members_.size() - 1); }

 private:
  void gather_nodes();
  void link_nodes();

  std::uint64_t serial_;
  std::vector<member_shape> members_;
  std::vector<node> nodes_;
  std::size_t width_ = 0;
  bool has_calls_;
};

}  // namespace sluice::detail::schedule
