// Kernels and errors that belong to another module's copy of the CUDA runtime.
#pragma once

#include <cuda_runtime_api.h>

#include "process/modules.hpp"

namespace sluice::detail::cuda {

/// As `cudaGetFuncBySymbol`, in whichever module's CUDA runtime knows the kernel. Needs a context to be current.
cudaError_t find_function(cudaFunction_t& found, const void* entry);

/// Whether any module's CUDA runtime holds an error for this thread, which a failed call of Sluice's would replace.
bool has_unread_error();

/// This thread's last error, as the code at an address sees it.
class last_error {
 public:
  explicit last_error(const void* code);

  cudaError_t take() const;  // NOLINT(modernize-use-nodiscard): it also clears the error
  [[nodiscard]] cudaError_t peek() const;

 private:
  std::optional<cuda_runtime_calls> theirs_;
};

}  // namespace sluice::detail::cuda
