#pragma once

#include <vector>

#include "backends/cuda/graphs/graph.hpp"

namespace sluice::detail::cuda {

/// A kernel node that runs one task at a time, and is patched only where that differs from the last.
class patched_node {
 public:
  /// `first` is the task that the node was made for, if any.
  patched_node(cudaGraphNode_t node, const gate& entrance, const task* first);

  /// With null, the next launch leaves the node out. Throws if CUDA refuses the task.
  void set(const graph& in, task* next);
  /// A new size makes the patch, and the launch after it, several times as slow as new arguments do.
  [[nodiscard]] bool has_size_of(const task& next) const { return items_ == next.items && shape_ == next.shape; }

 private:
  [[nodiscard]] bool holds(const task& next) const;
  void remember(const task& given);

  cudaGraphNode_t node_;
  gate entrance_;
  bool is_enabled_ = true;
  const kernel_code* code_ = nullptr;  // Null if what the node holds is unknown, or too large to keep
  const void* entry_ = nullptr;
  index_t items_ = 0;
  launch_shape shape_;
  std::vector<std::byte> arguments_;
};

}  // namespace sluice::detail::cuda
