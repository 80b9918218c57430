// Checked CUDA calls, owned handles, and the context that they need.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

#include "backends/cuda/capabilities.hpp"

namespace sluice::detail::cuda {

/// Whether a kernel was compiled only for other GPUs, or by a newer toolkit than the driver can translate.
inline bool means_missing_code(cudaError_t status) {
  return status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion ||
         status == cudaErrorJitCompilationDisabled || status == cudaErrorJitCompilerNotFound;
}

[[noreturn]] void throw_failure(cudaError_t status, const char* call);

inline void check(cudaError_t status, const char* call) {
  if (status != cudaSuccess) throw_failure(status, call);
}

/// For calls whose failure changes nothing: keeps it from the user's next `cudaGetLastError`.
inline void ignore(cudaError_t status) noexcept {
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
}

/// What the driver knows of an address.
struct pointer_facts {
  enum class kind : std::uint8_t { unknown, pinned, device, managed };
  kind what = kind::unknown;
  int ordinal = 0;
};

struct driver_calls;

/// A GPU's primary context, as it was when this object was made.
class context {
 public:
  /// Starts CUDA. Leaves the calling thread's current device as it is.
  explicit context(int ordinal);

  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] const capabilities& can() const { return capabilities_; }
  [[nodiscard]] unsigned long long id() const { return id_; }

  /// False after `cudaDeviceReset` and once the process is ending. Every handle is dead then.
  [[nodiscard]] bool is_intact() const noexcept;
  void check_intact() const;

  /// Makes this the current context of a thread that is Sluice's own, for good.
  void adopt_thread() const;

  [[nodiscard]] pointer_facts facts_of(const void* address) const;

 private:
  friend class context_scope;
  int ordinal_;
  capabilities capabilities_;
  const driver_calls* driver_ = nullptr;
  CUcontext handle_ = nullptr;
  unsigned long long id_ = 0;
};

/// Makes a context current for a while, and keeps Sluice's calls from breaking any stream capture.
/// Throws if the context is not intact.
class context_scope {
 public:
  explicit context_scope(const context& gpu);
  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;
  ~context_scope();

 private:
  const context& gpu_;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Runs clean-up calls, unless what they would clean up is gone.
template <std::invocable Calls>
void if_intact(const context& gpu, const Calls& calls) noexcept {
  if (!gpu.is_intact()) return;
  try {
    const context_scope scope(gpu);
    calls();
  } catch (const std::exception&) {
    return;  // The context has failed, and takes its resources with it
  }
}

template <class Handle, cudaError_t (*Destroy)(Handle)>
struct destroyer {
  const context* gpu = nullptr;
  void operator()(Handle handle) const noexcept {
    if_intact(*gpu, [&] { ignore(Destroy(handle)); });
  }
};

template <class Handle, cudaError_t (*Destroy)(Handle)>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, destroyer<Handle, Destroy>>;

using stream = owned<cudaStream_t, cudaStreamDestroy>;
using event = owned<cudaEvent_t, cudaEventDestroy>;
using graph_handle = owned<cudaGraph_t, cudaGraphDestroy>;
using pool = owned<cudaMemPool_t, cudaMemPoolDestroy>;

// These need the context to be current.
stream make_stream(const context& gpu);
event make_event(const context& gpu);

}  // namespace sluice::detail::cuda
