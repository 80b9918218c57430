#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "schedule/box_history.hpp"

namespace sluice::detail::schedule {

/// The unfinished accesses to one allocation, in a tree that halves its space where they are many.
///
/// A leaf lists a few ranges, each with its users. An access that covers an inner cell is entered
/// there, and follows all that was written inside through one set, which the cell keeps from then
/// on. So an access takes time and edges in proportion to the tree's depth at most, and every edge
/// is a true conflict. Boxes are kept beside the tree, and every access follows those in both.
class history {
 public:
  /// Every access lies within so many bytes.
  explicit history(std::int64_t bytes) : bytes_(bytes) {}

  /// Adds the edges that order `task` after every earlier access it conflicts with.
  void access(task_graph& graph, task_id task, byte_range bytes, hazard kind);
  void access(task_graph& graph, task_id task, const byte_box& box, hazard kind);

  /// How many cells and boxes there are.
  [[nodiscard]] std::size_t size() const { return tree_ ? tree_->cells + tree_->boxes.size() : 0; }

 private:
  class visit;

  struct users {
    task_id writer;  // The last to write all of the range
    task_set readers;

    /// Whether any is unfinished.
    bool is_live(const task_graph& graph) { return graph.is_unfinished(writer) || readers.is_live(graph); }
  };

  struct entry {
    byte_range bytes;
    users by;
    /// Its writer follows all earlier users of these bytes in the cell, and no access to other bytes has met them
    /// since.
    bool stands_for_all = false;
  };

  struct cell {
    users whole;
    std::vector<entry> parts;                     // Of a leaf
    std::unique_ptr<std::array<cell, 2>> halves;  // Of any other
    /// The writers and the readers of parts and halves, from the first access that follows them all.
    std::unique_ptr<std::array<std::optional<task_set>, 2>> within;
  };

  struct tree {
    cell root;
    std::size_t cells = 1;
    std::size_t prune_at = 0;
    std::int64_t shortest = 0;      // No range in it was shorter
    std::size_t cells_crossed = 0;  // By boxes, since it was pruned
    box_history boxes;
  };

  void plant_tree();
  void prune_tree(const task_graph& graph);
  /// Says whether anything is left in it.
  bool prune(const task_graph& graph, cell& part);

  // While every unfinished access names the same bytes, which is the usual case, there is no tree.
  entry only_;
  std::unique_ptr<tree> tree_;
  std::int64_t bytes_;
};

}  // namespace sluice::detail::schedule
