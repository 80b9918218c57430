#pragma once

#include <vector>

#include "backends/cuda/graphs/patched_node.hpp"
#include "schedule/pattern.hpp"

namespace sluice::detail::cuda {

/// The tasks of one pattern in a graph, any number of times over, and of any sizes. If the graph has a table, small
/// kernels of Sluice's read their arguments from it. Other kernels are patched where they have changed. A recorded call
/// never changes.
class section {
 public:
  /// A null task is left out. If all of a node's are, the section never has that node. With
  /// `is_whole`, no task is ever null.
  section(graph& into, const schedule::pattern& shape, std::span<task* const> tasks, bool is_whole);

  /// The table that a graph of just this section should have, which may be none.
  static std::size_t table_bytes(const schedule::pattern& shape, std::span<task* const> tasks);

  /// With a loop, the first node opens step `turn` of a pass, unless that is `gate::follower`.
  void add(cursor& place, const schedule::pattern& shape, std::span<task* const> tasks, loop_control* loop = nullptr,
           int turn = gate::follower);
  /// Those of kernels that have no gate, from the last `add`.
  [[nodiscard]] std::span<const cudaGraphNode_t> ungated_nodes() const { return ungated_; }

  /// Whether it can run just these tasks, and whether they would give it every node that it has.
  [[nodiscard]] bool covers(std::span<task* const> tasks) const;
  [[nodiscard]] bool is_covered_by(std::span<task* const> tasks) const;
  /// How many patched nodes these tasks would give another size.
  [[nodiscard]] index_t resized_by(std::span<task* const> tasks) const;
  /// Sets the arguments and sizes for the next launch.
  void load(std::span<task* const> tasks, char* table);

 private:
  static constexpr std::size_t nowhere = ~std::size_t{0};

  struct member {
    bool has_node = false;
    bool must_run = false;
    std::size_t row = nowhere;
    std::size_t wanted = nowhere;
  };

  /// The threads that a node's members could use.
  struct demand {
    index_t most = 0;
    index_t total = 0;
    friend bool operator==(const demand&, const demand&) = default;
  };

  /// A node whose members are rows of the table. It covers their items with any number of blocks.
  struct table_node {
    std::vector<schedule::pattern::index> members;
    const void* entry;
    const char* rows;
    gate entrance;
    index_t resident_blocks;
    bool has_brief_items;
    demand threads{};    // The last time
    index_t blocks = 0;  // For each member
    cudaGraphNode_t node = nullptr;

    [[nodiscard]] demand demand_of(std::span<task* const> tasks) const;
    [[nodiscard]] index_t best_blocks() const;
    /// It points into this object.
    [[nodiscard]] launch as_launch();
  };

  struct patched_member {
    std::size_t member;
    patched_node node;
  };

  vertex add_from_table(const cursor& place, const schedule::pattern& shape, const schedule::pattern::node& next,
                        std::span<task* const> tasks, gate entrance);
  void resize(table_node& kept, std::span<task* const> tasks);

  graph* graph_;
  bool is_whole_;
  std::vector<member> members_;
  std::vector<table_node> table_nodes_;
  std::vector<patched_member> patched_;
  std::vector<cudaGraphNode_t> ungated_;
};

}  // namespace sluice::detail::cuda
