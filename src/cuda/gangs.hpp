#pragma once

#include <unordered_map>

#include "cuda/context.hpp"
#include "runtime/task.hpp"

namespace sluice::detail::cuda {

/// Launches kernels whose blocks wait for each other: as clusters where it can, else cooperatively.
class gangs {
 public:
  explicit gangs(const context& gpu) : gpu_(gpu), processors_(gpu.attribute(cudaDevAttrMultiProcessorCount)) {}

  /// Needs the context to be current.
  cudaError_t launch(task& next, cudaStream_t queue);

 private:
  struct kernel_facts {
    int resident_blocks = 0;
    bool knows_clusters = false;
  };

  cudaError_t launch_in_turn(const cudaLaunchConfig_t& config, task& next);

  const context& gpu_;
  int processors_;
  std::unordered_map<const void*, kernel_facts> known_;
};

}  // namespace sluice::detail::cuda
