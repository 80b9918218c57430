// With `spill`, a task's own data must still fit the device.
#pragma once

#include <functional>

#include "engine/core.hpp"

namespace sluice::detail {

/// What the data, and `spare` small allocations, would take on the device. Call it without the lock of any borrow.
index_t footprint_of(const site& at, const pager& paging, std::span<const use> uses, index_t spare = 0);
/// Throws an error with both sizes, if the runtime spills and they do not fit.
void check_fit(const site& at, core& owner, std::span<const use> uses, index_t spare = 0);

/// Whether a transfer by the device takes so much of its memory that it should go in parts.
bool is_too_large(const core& owner, const region& from, const region& to);
/// Whether it can: one side has no gaps, or both have one shape.
bool can_be_cut(const region& from, const region& to);
/// Calls `each(from, to)` for parts that are not too large, in order. They begin at multiples of `unit`.
void visit_parts(const core& owner, const region& from, const region& to, index_t unit,
                 const std::function<void(const region&, const region&)>& each);

}  // namespace sluice::detail
