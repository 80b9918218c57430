#pragma once

#include <sluice/detail/kernel.hpp>
#include <vector>

namespace sluice::detail {

/// The `__global__` functions of every `for_each` in the program.
std::vector<const void*> listed_kernels();

}  // namespace sluice::detail
