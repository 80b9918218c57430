#pragma once

#include <cstdint>

namespace sluice::detail {

/// Overrides the choice of a way for this thread's loops, where that way is possible. For tests.
struct loop_hints {
  enum class way : std::uint8_t { best, launches, block, cluster, grid, tiles };
  way wanted = way::best;
  int depth = 0;
  int core[2] = {};
  way taken = way::best;  ///< By the last loop
};

loop_hints& this_threads_loop_hints();

}  // namespace sluice::detail
