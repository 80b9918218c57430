#pragma once

#include <sluice/detail/draft.hpp>

namespace sluice::detail::cuda {

/// Kernels of `copy_arguments` and `fill_arguments`.
const kernel_code& copy_kernel();
const kernel_code& fill_kernel();
const kernel_code& box_kernel();

}  // namespace sluice::detail::cuda
