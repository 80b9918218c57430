// Programmatic dependent launch, for the hand-written variants.
#pragma once

#include "cuda_handles.cuh"

namespace bench {

/// A kernel that is launched `early` calls this before it touches memory.
__device__ inline void await_predecessor() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
#endif
}

/// With `early`, the kernel may start while the one before it in the stream still runs.
template <class... Parameter, class... Argument>
void launch_kernel(cudaStream_t queue, bool early, dim3 grid, dim3 block, void (*kernel)(Parameter...),
                   Argument... arguments) {
  cudaLaunchAttribute how{};
  how.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  how.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid, block, 0, queue, &how, early ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

}  // namespace bench
