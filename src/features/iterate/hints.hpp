#pragma once

#include <cstdint>

namespace sluice::detail {

/// Overrides the choice of a way for this thread's loops, where that way is possible. For tests.
struct loop_hints {
  enum class way : std::uint8_t { best, launches, fused, block, cluster, grid, tiles };
  way wanted = way::best;
  int depth = 0;
  int core[2] = {};
  int planes = 0;              ///< In the core of a tile of 3 dimensions
  int batch = 0;               ///< Of rows, if they are to stream
  bool times_at_once = false;  ///< However short the loop is
  way taken = way::best;       ///< By the last loop, unless the device chose
};

loop_hints& this_threads_loop_hints();

}  // namespace sluice::detail
