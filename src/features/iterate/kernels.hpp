// The small tasks around a loop's own.
#pragma once

#include <sluice/detail/region.hpp>

namespace sluice::detail {

void exchange_bytes(const site& at, const region& a, const region& b);

/// Adds `count` times `scale` to `total`. Both regions hold an `index_t`.
void add_steps(const site& at, const region& total, const region& count, index_t scale);

}  // namespace sluice::detail
