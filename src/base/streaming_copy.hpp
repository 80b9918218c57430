#pragma once

#include <cstddef>

namespace sluice::detail {

/// As `memcpy`, for data that no core will read soon. Where the processor allows, it writes past the
/// caches, and so does not first read the memory that it overwrites. It also moves the source out of the core's own
/// caches, where a device would overwrite it at less than half the speed.
void streaming_copy(void* to, const void* from, std::size_t bytes) noexcept;

}  // namespace sluice::detail
