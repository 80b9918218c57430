#pragma once

#include "task/backend.hpp"

namespace sluice::detail {

/// With 0 threads, there is one for each core.
std::unique_ptr<backend> make_cpu_backend(int lanes, int threads = 0);
std::unique_ptr<backend> make_cuda_backend(int ordinal, int lanes);

/// Whether only a GPU can read this address. Does not start CUDA.
bool is_on_a_gpu(const void* address);

}  // namespace sluice::detail
