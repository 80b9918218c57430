#pragma once

#include <memory>

#include "task/virtual_memory.hpp"

namespace sluice::detail {

/// The host's pages as a device's. Those that are not mapped lose their contents, and fault as a GPU's do.
std::unique_ptr<virtual_memory> make_host_mappings();

}  // namespace sluice::detail
