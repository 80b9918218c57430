#pragma once

#include "backends/cuda/context.hpp"
#include "task/backend.hpp"

namespace sluice::detail::cuda {

/// Behind all that is queued on a stream of the program's. Needs the context to be current.
std::unique_ptr<stream_mark> mark_on(const context& gpu, cudaStream_t theirs);

}  // namespace sluice::detail::cuda
