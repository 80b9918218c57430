#pragma once

#include "backends/cuda/context.hpp"
#include "task/task.hpp"

namespace sluice::detail::cuda {

/// Calls a stream call's function, and gives what it queued as a graph that can be the child of any other. Nothing
/// runs. If that cannot be, it throws the reason, which reads well after "as". Needs the context to be current.
graph_handle capture(const context& gpu, task& call);

}  // namespace sluice::detail::cuda
