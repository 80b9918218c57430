// CUDA graphs that are built node by node, and take fresh arguments at each launch.
#pragma once

#include <vector>

#include "cuda/lane.hpp"
#include "cuda/launch.hpp"
#include "schedule/pattern.hpp"

namespace sluice::detail::cuda {

using graph_handle = owned<cudaGraph_t, cudaGraphDestroy>;

/// What graphs are made with.
struct workshop {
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
  graph(const workshop& tools, const lane& on, std::size_t table_bytes);
  graph(const graph&) = delete;
  graph& operator=(const graph&) = delete;
  ~graph() = default;

  // Building.

  [[nodiscard]] const workshop& tools() const { return tools_; }
  [[nodiscard]] cursor start();
  /// An offset in the table, aligned for any row.
  std::size_t reserve(std::size_t bytes);
  [[nodiscard]] char* on_device(std::size_t offset) const { return table_ + offset; }
  /// With `starts_early`, which only a kernel that waits for its predecessor may have, the edge is
  /// programmatic if there is just one.
  cudaGraphNode_t add(const cursor& place, launch& made, bool starts_early = false);
  /// Makes `node` follow the cursor, and moves that past it.
  static void append(cursor& place, cudaGraphNode_t node);
  void instantiate();

  // Launching.

  [[nodiscard]] cudaGraphExec_t executable() const { return executable_.get(); }
  [[nodiscard]] std::size_t table_bytes() const { return used_; }
  void patch(cudaGraphNode_t node, launch& made) const;
  /// `table` is pinned, and must stay as it is until the launch has ended.
  void run(const char* table) const;

 private:
  template <std::invocable<launch&> Use>
  void with_fetch(const char* table, std::size_t bytes, const Use& use) const;

  const workshop& tools_;
  cudaStream_t queue_;
  std::size_t capacity_;
  std::size_t used_ = 0;
  graph_handle source_;
  owned<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
  char* table_;
  cudaGraphNode_t fetch_ = nullptr;
  bool has_cooperative_ = false;
};

/// The tasks of one pattern in a graph, any number of times over. Small kernels of Sluice's read
/// their arguments from the table; the others are patched.
class section {
 public:
  /// A null task is left out. If all of a node's are, the section never has that node. With
  /// `is_whole`, no task is ever null.
  section(graph& into, const schedule::pattern& shape, std::span<task* const> tasks, bool is_whole);

  /// With a loop, the first node opens step `turn` of a pass, unless that is `gate::follower`.
  void add(cursor& place, const schedule::pattern& shape, std::span<task* const> tasks, loop_control* loop = nullptr,
           int turn = gate::follower);

  /// Whether it can run just these tasks, and whether they would give it every node that it has.
  [[nodiscard]] bool covers(std::span<task* const> tasks) const;
  [[nodiscard]] bool is_covered_by(std::span<task* const> tasks) const;
  /// Sets the arguments for the next launch.
  void load(std::span<task* const> tasks, char* table);

 private:
  static constexpr std::size_t nowhere = ~std::size_t{0};

  struct member {
    bool has_node = false;
    bool is_gang = false;
    std::size_t row = nowhere;
    std::size_t wanted = nowhere;
  };

  struct patched {
    std::size_t member;
    cudaGraphNode_t node;
    gate entrance;
    bool is_enabled = true;
  };

  vertex add_from_table(const cursor& place, const schedule::pattern& shape, const schedule::pattern::node& next,
                        const task& sample, gate entrance);

  graph* graph_;
  bool is_whole_;
  std::vector<member> members_;
  std::vector<patched> patched_;
};

}  // namespace sluice::detail::cuda
