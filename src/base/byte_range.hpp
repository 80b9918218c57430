#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace sluice::detail {

struct byte_range {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] bool empty() const { return begin >= end; }
  [[nodiscard]] bool overlaps(byte_range other) const { return begin < other.end && other.begin < end; }
  [[nodiscard]] bool contains(byte_range other) const { return begin <= other.begin && other.end <= end; }
  [[nodiscard]] byte_range shared_with(byte_range other) const {
    return {.begin = std::max(begin, other.begin), .end = std::min(end, other.end)};
  }
  /// `side` is 0 or 1. The first half is a power of two, so that few elements lie in both.
  [[nodiscard]] byte_range half(std::size_t side) const {
    const std::int64_t middle =
        begin + static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(end - begin - 1)));
    return {.begin = side == 0 ? begin : middle, .end = side == 0 ? middle : end};
  }

  friend bool operator==(byte_range, byte_range) = default;
};

}  // namespace sluice::detail
