// Sizes of grids, and a thread's place in one.
#pragma once

#include <cuda_runtime.h>

namespace bench {

constexpr unsigned blocks_covering(int items, int per_block) {
  return static_cast<unsigned>((items + per_block - 1) / per_block);
}

__device__ inline int global_x() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }
__device__ inline int global_y() { return static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y); }

}  // namespace bench
