#pragma once

#include <vector>

#include "cuda/gangs.hpp"
#include "cuda/lane.hpp"
#include "runtime/backend.hpp"

namespace sluice::detail::cuda {

/// Turns the tasks of a step into CUDA launches. Every call needs the context to be current.
class launcher {
 public:
  explicit launcher(const context& gpu);

  void run(lane& on, std::span<task* const> tasks, backend_listener& listener);

  /// Starts moving the task's managed memory to the device. Any thread may call it.
  void prefetch(const task& next, cudaStream_t queue) const;

 private:
  cudaError_t launch_alone(task& next, cudaStream_t queue);
  cudaError_t launch_as_written(task& next, cudaStream_t queue);
  cudaError_t launch_together(char* table, cudaStream_t queue);

  const context& gpu_;
  gangs gangs_;
  index_t resident_blocks_ = 0;
  bool can_prefetch_ = false;
  std::vector<task*> admitted_;
  std::vector<void*> parameters_;
};

}  // namespace sluice::detail::cuda
