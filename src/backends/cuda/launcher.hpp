#pragma once

#include <vector>

#include "backends/cuda/lane.hpp"
#include "backends/cuda/launch.hpp"
#include "task/backend.hpp"

namespace sluice::detail::cuda {

/// Queues tasks on streams. Every call needs the context to be current.
class launcher {
 public:
  explicit launcher(const context& gpu);

  /// For the dispatcher: queues the tasks of a step.
  void run(lane& on, std::span<task* const> tasks, backend_listener& listener);

  /// For the tasks of a graph, of which some may be null: sets `admitted` to them, with null for each that is refused.
  /// Says whether none was.
  bool admit(lane& on, std::span<task* const> tasks, std::vector<task*>& admitted, backend_listener& listener) const;
  /// For when that graph cannot run them after all.
  void queue_admitted(const lane& on, std::span<task* const> tasks, std::span<task* const> admitted,
                      backend_listener& listener) const;

  void forget_kernels() noexcept { shaper_.forget_kernels(); }

  // For any thread.

  /// Queues any task but a loop. Throws if it fails.
  void queue_alone(task& next, const lane& on) const;
  /// Starts moving the task's managed memory to the device.
  void prefetch(const task& next, cudaStream_t queue) const;
  [[nodiscard]] const launch_shaper& shaper() const { return shaper_; }

 private:
  [[nodiscard]] cudaError_t launch_alone(task& next, const lane& on) const;
  void make_calls(const lane& on, backend_listener& listener);
  void launch_admitted(lane& on, backend_listener& listener);
  cudaError_t launch_together(char* table, const lane& on);

  const context& gpu_;
  launch_shaper shaper_;
  std::vector<task*> admitted_;
  std::vector<void*> arguments_;
};

/// Has a stream call queue its work. Throws if it fails.
void queue_call(task& call, cudaStream_t queue);

}  // namespace sluice::detail::cuda
