#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>

#include "schedule/tuning.hpp"

namespace sluice::detail::schedule {

/// How long steps take, learned from those that ended. It has a fixed size, and forgets.
class cost_model {
 public:
  /// Stands for all steps of one code and about one size.
  enum class key : std::uint64_t {};

  static key key_of(std::uintptr_t code, std::int64_t work, bool shared) {
    const auto size_class = static_cast<std::uint64_t>(std::bit_width(static_cast<std::uint64_t>(work)));
    return key{((code << 8U) + 2 * size_class + (shared ? 1U : 0U)) * 0x9E3779B97F4A7C15U};
  }

  [[nodiscard]] std::optional<duration> known(key step) const {
    const entry& found = entries_[index(step)];
    return found.step == step ? std::optional(found.time) : std::nullopt;
  }
  /// A step never seen before is taken to fill its lane.
  [[nodiscard]] duration estimate(key step) const { return known(step).value_or(tuning::lane_budget); }
  void forget(key step) { entries_[index(step)] = {}; }

  /// The geometric mean follows a real change in a few steps, and shrugs off one late observation.
  void observe(key step, duration time) {
    entry& kept = entries_[index(step)];
    time = std::max<duration>(time, std::chrono::microseconds(1));
    if (kept.step == step) {
      const double product = static_cast<double>(kept.time.count()) * static_cast<double>(time.count());
      time = duration(static_cast<duration::rep>(std::sqrt(product)));
    }
    kept = {.step = step, .time = time};
  }

 private:
  static constexpr unsigned index_bits = 12;
  static std::size_t index(key step) { return static_cast<std::uint64_t>(step) >> (64 - index_bits); }

  struct entry {
    key step{};
    duration time = tuning::lane_budget;
  };
  std::array<entry, std::size_t{1} << index_bits> entries_;
};

}  // namespace sluice::detail::schedule
