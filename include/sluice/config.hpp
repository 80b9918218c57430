// The index type and the annotation that lets one function run on both back ends.
#pragma once

#include <cstdint>

/// @def SLUICE_FN
/// Annotates a lambda or function that tasks run on the device: `[] SLUICE_FN(index_t i) { ... }`. It is
/// `__host__ __device__` under nvcc, and otherwise nothing.
#ifdef __CUDACC__
#define SLUICE_FN __host__ __device__
#else
#define SLUICE_FN
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#error "sluice: the oldest GPU is sm_70. Set CMAKE_CUDA_ARCHITECTURES, or give nvcc -arch=sm_75 or the like"
#endif

// Templates that make kernels differ by compiler. Their own namespace keeps the linker from
// swapping one for the other in a program that has both kinds of file.
#ifdef __CUDACC__
#define SLUICE_DETAIL_COMPILER with_kernels
#else
#define SLUICE_DETAIL_COMPILER host_only
#endif

// nvcc only warns when a functor lacks SLUICE_FN, and then leaves the call out of the kernel.
// Between these two, which surround every call of a user's device code, that is an error.
#ifdef __NVCC__
#define SLUICE_DETAIL_DEVICE_CALLS_BEGIN _Pragma("nv_diagnostic push") _Pragma("nv_diag_error 20011, 20014")
#define SLUICE_DETAIL_DEVICE_CALLS_END _Pragma("nv_diagnostic pop")
#else
#define SLUICE_DETAIL_DEVICE_CALLS_BEGIN
#define SLUICE_DETAIL_DEVICE_CALLS_END
#endif

namespace sluice {

/// Every size, offset and index: a signed 64-bit integer.
using index_t = std::int64_t;

}  // namespace sluice
