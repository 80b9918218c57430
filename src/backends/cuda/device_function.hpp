#pragma once

#include "backends/cuda/context.hpp"

namespace sluice::detail::cuda {

struct launch;

/// A kernel as the driver knows it, whichever module it is from. In CUDA 12.4, one module's runtime takes no kernels of
/// another's. All calls need the context to be current.
class device_function {
 public:
  device_function() = default;
  /// Loads the kernel at this host address. If it cannot, every call fails with the cause.
  explicit device_function(const void* entry);

  [[nodiscard]] cudaError_t status() const { return status_; }

  // These give 0 if they fail.
  [[nodiscard]] int ptx_version() const;
  [[nodiscard]] int blocks_on_a_processor(unsigned threads) const;
  /// A small GPU, or a slice of one, may allow fewer blocks than `most`.
  [[nodiscard]] int largest_cluster(unsigned threads, int most) const;

  /// Whether the kernel says how many of its blocks make a cluster, or cannot be asked.
  [[nodiscard]] bool may_have_own_clusters() const;

  [[nodiscard]] cudaError_t run(launch& made, cudaStream_t queue) const;
  /// With neither edges nor attributes.
  [[nodiscard]] cudaError_t add_node(cudaGraphNode_t& node, cudaGraph_t into, launch& made) const;
  [[nodiscard]] cudaError_t patch_node(cudaGraphExec_t in, cudaGraphNode_t node, launch& made) const;

 private:
  template <std::invocable Call>
  cudaError_t with_shared_bytes(unsigned bytes, const Call& call) const;
  [[nodiscard]] bool try_raising_shared_limit(int bytes) const;

  CUfunction handle_ = nullptr;
  cudaError_t status_ = cudaErrorInvalidDeviceFunction;
};

/// With its attributes, and no edges. The kernel may be another library's.
cudaGraphNode_t copy_kernel_node(cudaGraphNode_t from, cudaGraph_t into);
/// Gives a copy the arguments and sizes of `from`. Throws if that has another kernel.
void patch_kernel_node(cudaGraphExec_t in, cudaGraphNode_t node, cudaGraphNode_t from);

}  // namespace sluice::detail::cuda
