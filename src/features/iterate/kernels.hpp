// The small tasks around a loop's own.
#pragma once

#include <sluice/detail/iterate/frame.hpp>

#include "features/iterate/trial_sheet.hpp"

namespace sluice::detail {

/// Holds if `steps`, which is an `index_t`, leaves the remainder `phase`. With no `steps` it always does.
struct phase_guard {
  region steps;
  index_t period = 1;
  index_t phase = 0;
};

void exchange_bytes(const site& at, const region& a, const region& b, const phase_guard& only_if);

/// Adds `count` times `scale` to `total`. Both regions hold an `index_t`.
void add_steps(const site& at, const region& total, const region& count, index_t scale);

/// The rest of `to` is of no use afterwards. Without `is_needed`, so is all of it.
void copy_frame(const site& at, const frame& cells, index_t element_bytes, const region& from, const region& to,
                bool is_needed);

/// Writes the time as stamp `number`, or no time if `has_held` is given and set.
void take_stamp(const site& at, const region& stamps, index_t number, const region& has_held);

/// Sets a flag for each way but the fastest.
void rule_out_slower(const site& at, const trial_sheet& sheet, const region& stamps, const region& flags);

}  // namespace sluice::detail
