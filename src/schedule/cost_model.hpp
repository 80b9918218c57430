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
    return key{((code << 8U) + 2 * size_class + (shared ? 1U : 0U)) * 0x9E3779B97F4A7C15U};
  }

  [[nodiscard]] std::optional<duration> known(key step) const { return times_.find(hash_of(step)); }
  /// A step never seen before is taken to fill its lane.
  [[nodiscard]] duration estimate(key step) const { return known(step).value_or(tuning::lane_budget); }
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
  static std::uint64_t hash_of(key step) { return static_cast<std::uint64_t>(step); }

  recent_table<duration, 4096> times_;
};

}  // namespace sluice::detail::schedule
