// The sizes of a pipeline's chunks, unless the user gives them.
#pragma once

#include "base/tuning.hpp"

namespace sluice::detail::tuning {

inline constexpr index_t chunk_bytes = 8 * mib;
/// Pageable data moves a seventh more slowly with 8 in flight; pinned data fills the link.
inline constexpr index_t chunks_in_flight = 16;
inline constexpr std::size_t pinned_chunks_in_flight = 8;
/// Short data is cut finer, to overlap at all.
inline constexpr index_t fewest_chunks = 16;

}  // namespace sluice::detail::tuning
