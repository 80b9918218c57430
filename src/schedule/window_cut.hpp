#pragma once

#include <span>

#include "schedule/pattern.hpp"

namespace sluice::detail::schedule {

/// How many of a full window's members to keep, so that a loop is cut at the same place in each turn. The cut comes
/// after the rarest member. Among equals it comes where branches have met, or else where the sizes start over.
std::size_t best_cut(std::span<const member_shape> members, std::span<const std::uint64_t> rarities);

}  // namespace sluice::detail::schedule
