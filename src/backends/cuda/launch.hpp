// A task as a kernel launch, for a stream or a graph.
#pragma once

#include <map>
#include <mutex>
#include <sluice/detail/kernel.hpp>

#include "backends/cuda/device_function.hpp"
#include "base/small_vector.hpp"
#include "task/task.hpp"

namespace sluice::detail::cuda {

struct launch {
  const void* entry = nullptr;
  dim3 grid;
  dim3 block;
  unsigned shared_bytes = 0;
  cudaLaunchAttribute how{};  ///< For blocks that wait for each other
  small_vector<void*, 12> parameters;

  [[nodiscard]] bool is_cooperative() const { return how.id == cudaLaunchAttributeCooperative; }
  /// Needs the context to be current.
  [[nodiscard]] cudaError_t run(cudaStream_t queue) { return device_function(entry).run(*this, queue); }
};

/// For a kernel of Sluice's own. It points at the argument and the gate.
launch one_thread(const void* entry, void* argument, gate& entrance);

/// Chooses the shapes of launches. Any thread may call, with the context current.
class launch_shaper {
 public:
  struct kernel_facts {
    device_function function;
    index_t resident_blocks = 0;  ///< 0 if the kernel cannot be loaded
    int largest_cluster = 0;
    bool may_start_early = false;  ///< It waits for its predecessor, and releases its successor
  };

  explicit launch_shaper(const context& gpu);

  /// The launch points at the task's arguments and at `entrance`, which a user's kernel does not take.
  [[nodiscard]] launch alone(task& next, gate& entrance) const;
  [[nodiscard]] kernel_facts facts_of(const void* entry, unsigned threads = block_threads) const;
  void forget_kernels() noexcept;
  /// For a kernel that needs few registers.
  [[nodiscard]] index_t most_resident_blocks() const { return most_resident_blocks_; }

 private:
  void shape_block_groups(launch& made, unsigned group_blocks) const;

  const context& gpu_;
  index_t most_resident_blocks_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<const void*, unsigned>, kernel_facts> known_;
};

/// CUDA does not promise progress to two cooperative grids at once. So what is queued while this
/// lasts follows what was queued the last time, whichever runtime that came from.
class cooperative_turn {
 public:
  cooperative_turn(const context& gpu, cudaStream_t queue);
  cooperative_turn(const cooperative_turn&) = delete;
  cooperative_turn& operator=(const cooperative_turn&) = delete;
  ~cooperative_turn();

  [[nodiscard]] cudaError_t status() const { return status_; }

 private:
  std::unique_lock<std::mutex> lock_;
  cudaStream_t queue_;
  cudaEvent_t last_ = nullptr;
  cudaError_t status_ = cudaSuccess;
};

}  // namespace sluice::detail::cuda
