// How the bytes of a block lie in memory.
#pragma once

#include <sluice/config.hpp>

namespace sluice::detail {

/// The highest rank of a buffer.
inline constexpr int most_dimensions = 4;

template <int N>
concept valid_rank = N >= 1 && N <= most_dimensions;

struct box_axis {
  index_t count = 0;
  index_t pitch = 0;  ///< In bytes

  friend constexpr bool operator==(box_axis, box_axis) = default;
};

/// Runs of bytes, repeated along each axis. All zero for bytes that are not a box, and simply follow each other.
struct box_layout {
  static constexpr int most_axes = most_dimensions - 1;

  index_t run = 0;
  box_axis axes[most_axes] = {};  ///< The innermost first. Those that are not used are zero, and come last.

  friend constexpr bool operator==(const box_layout&, const box_layout&) = default;
};

}  // namespace sluice::detail
