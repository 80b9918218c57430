// Plans a persistent kernel: which cells each block takes, and what it keeps in shared memory.
#pragma once

#include <optional>

#include "features/iterate/swaps.hpp"

namespace sluice::detail {

/// Nothing if an index needs more than 31 bits, or no stage has work. `chip_bytes` is a block's shared memory.
std::optional<persistent_plan> plan_persistent(const loop_program& program, const swaps& moves, index_t blocks,
                                               index_t chip_bytes);

/// Whether a persistent kernel tests the loop's condition itself.
bool tests_in_kernel(const loop_program& program, const swaps& moves);

}  // namespace sluice::detail
