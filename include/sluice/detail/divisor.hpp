// Division by a number that many indices share.
#pragma once

#include <bit>
#include <cstdint>
#include <sluice/config.hpp>

namespace sluice::detail {

/// Divides by multiplying (Granlund and Montgomery, 1994). A GPU has no instruction that divides integers.
class divisor {
 public:
  template <class Index>
  struct result {
    Index quotient;
    Index remainder;
  };

  divisor() = default;
  /// For dividends from 0 up to `limit`. `by` is from 1 to `limit`, unless that is 0.
  divisor(index_t by, index_t limit) : by_(static_cast<std::uint64_t>(by)) {
    if (limit == 0) return;
    shift_ = static_cast<std::uint32_t>(std::bit_width(by_ - 1));
    bits_ = limit <= index_t{1} << 31 ? 31 : 63;
    factor_ = 1 + (bits_ == 31 ? (std::uint64_t{1} << (31 + shift_)) / by_
                               : static_cast<std::uint64_t>((wide{1} << (63 + shift_)) / by_));
  }

  /// Only for a limit of up to 2^31.
  [[nodiscard]] SLUICE_FN result<std::uint32_t> divide(std::uint32_t dividend) const {
    const std::uint64_t product = std::uint64_t{dividend << 1} * static_cast<std::uint32_t>(factor_);
    const std::uint32_t quotient = static_cast<std::uint32_t>(product >> 32) >> shift_;
    return {.quotient = quotient, .remainder = dividend - quotient * static_cast<std::uint32_t>(by_)};
  }

  [[nodiscard]] SLUICE_FN result<index_t> divide(index_t dividend) const {
    if (bits_ == 31) {
      const auto [quotient, remainder] = divide(static_cast<std::uint32_t>(dividend));
      return {.quotient = quotient, .remainder = remainder};
    }
    const auto whole = static_cast<std::uint64_t>(dividend);
    const std::uint64_t quotient = static_cast<std::uint64_t>((wide{whole << 1} * factor_) >> 64) >> shift_;
    return {.quotient = static_cast<index_t>(quotient), .remainder = static_cast<index_t>(whole - quotient * by_)};
  }

 private:
  using wide = __uint128_t;

  std::uint64_t by_ = 1;
  std::uint64_t factor_ = 0;
  std::uint32_t shift_ = 0;
  std::uint32_t bits_ = 31;  // Of a dividend
};

}  // namespace sluice::detail
