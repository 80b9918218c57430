// CUDA graphs that are built node by node, and take fresh arguments at each launch.
#pragma once

#include <vector>

#include "backends/cuda/lane.hpp"
#include "backends/cuda/launch.hpp"

namespace sluice::detail::cuda {

/// What graphs are made with.
struct graph_tools {
  const context& gpu;
  const launch_shaper& shaper;
};

/// A node, and whether it lets a successor start early.
struct vertex {
  cudaGraphNode_t node = nullptr;
  bool triggers = false;
};

/// Where to add nodes: in a graph or the body of a loop, after these.
struct cursor {
  cudaGraph_t in = nullptr;
  std::vector<vertex> after;
};

/// A graph for one lane. Its first node copies a table from pinned memory to the device, where
/// the kernels that Sluice made find their arguments. Every call needs the context, and may throw.
class graph {
 public:
  graph(const graph_tools& tools, const lane& on, std::size_t table_bytes);
  graph(const graph&) = delete;
  graph& operator=(const graph&) = delete;
  ~graph() = default;

  // Building.

  [[nodiscard]] const graph_tools& tools() const { return tools_; }
  [[nodiscard]] bool has_table() const { return capacity_ != 0; }
  [[nodiscard]] cursor start();
  /// An offset in the table, aligned for any row.
  std::size_t reserve(std::size_t bytes);
  [[nodiscard]] char* on_device(std::size_t offset) const { return table_ + offset; }
  /// Enough for the members of one pattern.
  [[nodiscard]] block_counter* counters() const { return counters_; }
  [[nodiscard]] recordings& recorded() const { return recorded_; }
  /// With `starts_early`, which only a kernel that waits for its predecessor may have, the edge is
  /// programmatic if there is just one.
  cudaGraphNode_t add(const cursor& place, launch& made, bool starts_early = false);
  static cudaGraphNode_t add_empty(const cursor& place);
  /// The node holds a copy of `child`.
  static cudaGraphNode_t add_child(const cursor& place, cudaGraph_t child);
  /// Makes `node` follow the cursor, and moves that past it.
  static void append(cursor& place, cudaGraphNode_t node);
  /// Lets kernels switch a kernel's node off and on.
  cudaGraphDeviceNode_t make_switchable(cudaGraphNode_t node);
  /// Touches nothing else, so another thread may call it.
  void instantiate();

  // Launching.

  [[nodiscard]] cudaGraphExec_t executable() const { return executable_.get(); }
  [[nodiscard]] std::size_t table_bytes() const { return used_; }
  /// Gives a node the launch's arguments, grid, block and shared memory.
  void patch(cudaGraphNode_t node, launch& made) const;
  /// `table` is pinned, and must stay as it is until the launch has ended.
  void run(const char* table) const;
  /// A graph that CUDA refuses has run none of its nodes.
  [[nodiscard]] bool try_run(const char* table = nullptr) const;

 private:
  template <std::invocable<launch&> Use>
  void with_fetch(const char* table, std::size_t bytes, const Use& use) const;

  const graph_tools& tools_;
  cudaStream_t queue_;
  recordings& recorded_;
  std::size_t capacity_;
  std::size_t used_ = 0;
  graph_handle source_;
  owned<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
  char* table_;
  block_counter* counters_;
  cudaGraphNode_t fetch_ = nullptr;
  bool has_cooperative_ = false;
  bool has_switches_ = false;
};

}  // namespace sluice::detail::cuda
