#pragma once

#include <cstddef>

namespace sluice::detail {

/// A device overwrites what is in a core's own caches at less than half the speed. Demoting moves it to the shared one.
enum class copy_source : bool { kept, demoted };

/// As `memcpy`, for data that no core will read soon. Where the processor allows, it writes past the
/// caches, and so does not first read the memory that it overwrites.
void streaming_copy(void* to, const void* from, std::size_t bytes, copy_source then) noexcept;

}  // namespace sluice::detail
