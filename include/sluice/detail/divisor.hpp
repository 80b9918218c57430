// Division by a number that many indices share.
#pragma once

#include <bit>
#include <cstdint>
#include <sluice/config.hpp>

namespace sluice::detail {

/// Divides by multiplying, where both numbers have 31 bits (Granlund and Montgomery, 1994). A GPU has no instruction
/// that divides integers.
class divisor {
 public:
  struct result {
    index_t quotient;
    index_t remainder;
  };

  /// For dividends from 0 up to `limit`. `by` is from 1 to `limit`, unless that is 0.
  divisor(index_t by, index_t limit) : by_(by) {
    if (limit == 0 || limit > index_t{1} << 31) return;
    shift_ = 31 + static_cast<std::uint32_t>(std::bit_width(static_cast<std::uint64_t>(by - 1)));
    factor_ = static_cast<std::uint32_t>((std::uint64_t{1} << shift_) / static_cast<std::uint64_t>(by) + 1);
  }

  [[nodiscard]] SLUICE_FN result divide(index_t dividend) const {
    const std::uint64_t product = std::uint64_t{static_cast<std::uint32_t>(dividend)} * factor_;
    const index_t quotient = factor_ != 0 ? static_cast<index_t>(product >> shift_) : dividend / by_;
    return {.quotient = quotient, .remainder = dividend - quotient * by_};
  }

 private:
  index_t by_;
  std::uint32_t factor_ = 0;
  std::uint32_t shift_ = 0;
};

}  // namespace sluice::detail
