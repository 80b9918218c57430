#pragma once

#include <optional>
#include <vector>

#include "backends/cuda/context.hpp"
#include "task/task.hpp"

namespace sluice::detail::cuda {

/// Calls a stream call's function, and gives what it queued as a graph that can be the child of any other. Nothing
/// runs. If that cannot be, it throws the reason, which reads well after "as". Needs the context to be current.
graph_handle capture(const context& gpu, task& call);

/// The nodes in order, if all are kernels that follow one another, and none has clusters or is cooperative.
std::optional<std::vector<cudaGraphNode_t>> chain_of_kernels(cudaGraph_t captured);

}  // namespace sluice::detail::cuda
