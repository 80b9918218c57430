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
  template <class Index>
  struct result {
    Index quotient;
    Index remainder;
  };

  divisor() = default;
  /// For dividends from 0 up to `limit`. `by` is from 1 to `limit`, unless that is 0.
  divisor(index_t by, index_t limit) : by_(by) {
    if (limit == 0 || limit > index_t{1} << 31) return;
    shift_ = 31 + static_cast<std::uint32_t>(std::bit_width(static_cast<std::uint64_t>(by - 1)));
    factor_ = static_cast<std::uint32_t>((std::uint64_t{1} << shift_) / static_cast<std::uint64_t>(by) + 1);
  }

  /// Only for a limit of up to 2^31.
  [[nodiscard]] SLUICE_FN result<std::uint32_t> divide(std::uint32_t dividend) const {
    const auto quotient = static_cast<std::uint32_t>((std::uint64_t{dividend} * factor_) >> shift_);
    return {.quotient = quotient, .remainder = dividend - quotient * static_cast<std::uint32_t>(by_)};
  }

  [[nodiscard]] SLUICE_FN result<index_t> divide(index_t dividend) const {
    if (factor_ == 0) return {.quotient = dividend / by_, .remainder = dividend % by_};
    const auto [quotient, remainder] = divide(static_cast<std::uint32_t>(dividend));
    return {.quotient = quotient, .remainder = remainder};
  }

 private:
  index_t by_ = 1;
  std::uint32_t factor_ = 0;
  std::uint32_t shift_ = 0;
};

}  // namespace sluice::detail
