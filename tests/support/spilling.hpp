// Runtimes with so little memory that data spills.
#pragma once

#include "support/harness.hpp"

namespace sluice::test {

inline bool has_large_pieces(target on) { return on == target::cuda || on == target::cuda_slow; }

/// In bytes: 16 pieces on a GPU, and 64 on the CPU.
inline index_t small_limit(target on) { return has_large_pieces(on) ? 32 << 20 : 1 << 20; }
/// The ints in so many sixteenths of that.
inline index_t sixteenths(target on, index_t count) { return small_limit(on) / 4 / 16 * count; }

inline runtime spilling_runtime(target on, runtime_options options = {}) {
  if (options.memory_limit == 0) options.memory_limit = small_limit(on);
  options.spill = true;
  return make_runtime(on, options);
}

}  // namespace sluice::test
