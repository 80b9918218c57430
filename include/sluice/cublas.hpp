// A cuBLAS handle for each lane. Link cuBLAS yourself.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <sluice/detail/library.hpp>

namespace sluice {

namespace detail {

class cublas_state {
 public:
  cublas_state() {
    void* memory = nullptr;
    check_status(cudaMalloc(&memory, workspace_bytes), "cudaMalloc, for the workspace of cuBLAS,");
    workspace_.reset(memory);
  }

  // Setting the stream resets the workspace, and without one a captured call allocates.
  [[nodiscard]] cublasHandle_t on(cudaStream_t stream) const {
    check_status(cublasSetStream(handle_.get(), stream), "cublasSetStream");
    check_status(cublasSetWorkspace(handle_.get(), workspace_.get(), workspace_bytes), "cublasSetWorkspace");
    check_status(cublasSetPointerMode(handle_.get(), CUBLAS_POINTER_MODE_HOST), "cublasSetPointerMode");
    check_status(cublasSetMathMode(handle_.get(), CUBLAS_DEFAULT_MATH), "cublasSetMathMode");
    return handle_.get();
  }

 private:
  static constexpr std::size_t workspace_bytes = std::size_t{32} << 20U;  // What cuBLAS asks for on Hopper

  owned_handle<void*, cudaFree> workspace_;
  owned_handle<cublasHandle_t, cublasDestroy> handle_{created_by(cublasCreate, "cublasCreate")};
};

}  // namespace detail

/// An argument of `on_stream` or `with_stream`, which gives the function a `cublasHandle_t` as `per_lane` would.
///
/// Its stream is the function's, and its pointer and math modes are the defaults. Each lane that uses it keeps a
/// workspace of 32 MiB, which `memory_limit` does not count.
inline constexpr detail::library_handle<detail::cublas_state> cublas{};

}  // namespace sluice
