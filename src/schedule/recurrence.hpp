#pragma once

#include <array>
#include <cstdint>

#include "schedule/pattern.hpp"

namespace sluice::detail::schedule {

/// Tells cheaply whether a sequence has come to repeat itself, with a period of up to a few hundred. Any number of
/// sequences may share one.
class recurrence {
 public:
  struct sequence {
    std::uint64_t latest = 0;  ///< A hash of its last 32 items, from which older ones have been shifted out
    std::uint32_t streak = 0;  ///< For how many items in a row that was one seen before
  };

  /// A streak this long is no accident.
  static constexpr std::uint32_t telling_streak = 8;

  void add(sequence& to, std::uint64_t item) {
    to.latest = (to.latest << 2U) + member_shape::mix(item);
    const std::uint64_t hash = member_shape::mix(to.latest);
    std::uint32_t& seen = seen_[hash >> (64 - index_bits)];
    to.streak = seen == static_cast<std::uint32_t>(hash) ? to.streak + 1 : 0;
    seen = static_cast<std::uint32_t>(hash);
  }

 private:
  static constexpr unsigned index_bits = 11;

  std::array<std::uint32_t, std::size_t{1} << index_bits> seen_{};
};

}  // namespace sluice::detail::schedule
