#pragma once

#include <sluice/detail/draft.hpp>

namespace sluice::detail {

/// Kernels of `copy_arguments` and `fill_arguments`.
extern const kernel_code cpu_copy_kernel;
extern const kernel_code cpu_fill_kernel;
extern const kernel_code cpu_box_kernel;

}  // namespace sluice::detail
