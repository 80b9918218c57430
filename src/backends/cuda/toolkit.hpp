// The calls that differ between CUDA 12 and 13.
#pragma once

#include <cuda_runtime_api.h>

namespace sluice::detail::cuda::toolkit {

#if CUDART_VERSION >= 13000
inline constexpr auto& add_dependencies = cudaGraphAddDependencies;
inline constexpr auto& add_node = cudaGraphAddNode;
inline constexpr auto& get_dependencies = cudaGraphNodeGetDependencies;
inline constexpr auto& prefetch = cudaMemPrefetchAsync;
#else
inline constexpr auto& add_dependencies = cudaGraphAddDependencies_v2;
inline constexpr auto& add_node = cudaGraphAddNode_v2;
inline constexpr auto& get_dependencies = cudaGraphNodeGetDependencies_v2;
inline constexpr auto& prefetch = cudaMemPrefetchAsync_v2;
#endif

/// A call of the driver, in the form that it has in CUDA 12.
inline cudaError_t find_driver_call(const char* name, void** address) {
#if CUDART_VERSION >= 12050
  return cudaGetDriverEntryPointByVersion(name, address, 12000, cudaEnableDefault, nullptr);
#else
  return cudaGetDriverEntryPoint(name, address, cudaEnableDefault, nullptr);
#endif
}

}  // namespace sluice::detail::cuda::toolkit
