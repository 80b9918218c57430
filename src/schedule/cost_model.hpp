#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "schedule/recent_table.hpp"
#include "schedule/tuning.hpp"

namespace sluice::detail::schedule {

/// How long steps take, learned from those that ended. It has a fixed size, and forgets.
class cost_model {
 public:
  /// Stands for all steps of one code and about one size.
  enum class key : std::uint64_t {};

  /// No step counts as quicker, since estimates are multiplied and divided by.
  static constexpr duration shortest_step = std::chrono::microseconds(1);

  static key key_of(std::uintptr_t code, std::int64_t work, bool shared) {
    const auto size_class = static_cast<std::uint64_t>(std::bit_width(static_cast<std::uint64_t>(work)));
    return key{((code << 8U) + (shared ? 1U : 0U)) * spread + size_class * next_size};
  }

  [[nodiscard]] std::optional<duration> known(key step) const { return times_.find(hash_of(step)); }
  /// Goes by a step of the same code and a near size if need be, and errs on the long side.
  [[nodiscard]] std::optional<duration> guess(key step) const {
    if (const auto own = known(step)) return own;
    for (unsigned doublings = 1; doublings <= 8; ++doublings) {
      if (const auto larger = times_.find(hash_of(step) + doublings * next_size)) return larger;
      if (const auto smaller = times_.find(hash_of(step) - doublings * next_size)) return *smaller * (1U << doublings);
    }
    return std::nullopt;
  }
  /// A step like none before is taken to fill its lane.
  [[nodiscard]] duration estimate(key step) const { return guess(step).value_or(tuning::lane_budget); }
  void forget(key step) { times_.forget(hash_of(step)); }

  /// The geometric mean follows a real change in a few steps, and shrugs off one late observation.
  void observe(key step, duration time) {
    time = std::max(time, shortest_step);
    if (const auto kept = known(step)) {
      const double product = static_cast<double>(kept->count()) * static_cast<double>(time.count());
      time = duration(static_cast<duration::rep>(std::sqrt(product)));
    }
    times_.store(hash_of(step), time);
  }

 private:
  static constexpr std::uint64_t spread = 0x9E3779B97F4A7C15U;
  static constexpr std::uint64_t next_size = 2 * spread;

  static std::uint64_t hash_of(key step) { return static_cast<std::uint64_t>(step); }

  recent_table<duration, 4096> times_;
};

}  // namespace sluice::detail::schedule
