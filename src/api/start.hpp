#pragma once

#include <sluice/runtime.hpp>

#include "task/backend.hpp"

namespace sluice::detail {

/// Makes `dlclose` leave the code of runtimes' threads in place. The first call takes the loader's lock.
void keep_engine_loaded();

/// Checks the options, and starts a runtime on the device that they name.
runtime start_runtime(const runtime_options& options);
/// Starts a runtime on any back end, which was asked for at `asked`.
runtime start_runtime(std::unique_ptr<backend> device, const runtime_options& options,
                      clock::time_point asked = clock::now());

}  // namespace sluice::detail
