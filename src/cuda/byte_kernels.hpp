#pragma once

#include <sluice/detail/draft.hpp>

namespace sluice::detail::cuda {

/// Kernels of `copy_arguments` and `fill_arguments`. A thread handles `bytes_per_thread` at a time.
const kernel_code& copy_kernel();
const kernel_code& fill_kernel();

inline constexpr index_t bytes_per_thread = 16;

}  // namespace sluice::detail::cuda
