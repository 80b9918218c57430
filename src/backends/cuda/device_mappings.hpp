#pragma once

#include "backends/cuda/context.hpp"
#include "task/virtual_memory.hpp"

namespace sluice::detail::cuda {

/// Through the driver's calls for virtual memory. Throws if the GPU has none.
std::unique_ptr<virtual_memory> make_device_mappings(const context& gpu);

}  // namespace sluice::detail::cuda
