#pragma once

#include <array>
#include <memory>
#include <vector>

#include "base/byte_box.hpp"
#include "schedule/task_set.hpp"

namespace sluice::detail::schedule {

/// The accesses to boxes of one allocation.
///
/// Boxes of one shape share a frame, in which each is a point: where it begins and ends in each dimension. The points
/// are the leaves of a radix tree, whose nodes know their bounds. So an access passes over a node if it can meet none
/// of its boxes, and follows them through one set if it meets them all. No box is ever taken apart into rows, and every
/// edge is a true conflict.
class box_history {
 public:
  /// Adds the edges that order `task` after every earlier box that it conflicts with, and enters this one.
  void access(task_graph& graph, task_id task, const byte_box& box, hazard kind);
  /// Only adds the edges, for a range that is entered elsewhere.
  void follow(task_graph& graph, task_id task, byte_range bytes, hazard kind);

  [[nodiscard]] std::size_t size() const { return boxes_; }

 private:
  class search;

  /// For each dimension, the innermost first: the begin, and then the end. The innermost counts bytes.
  using corners = std::array<index_t, std::size_t{2} * most_dimensions>;
  /// Of the dimensions in bytes; 0 for those that the shape lacks.
  using pitches = std::array<index_t, most_dimensions>;

  struct alignas(cache_line) node {
    std::array<std::unique_ptr<node>, 2> children;  // A leaf has none
    node* parent = nullptr;
    unsigned branch = 0;  // The first bit in which the children's points differ
    /// A leaf is settled if its users stand for all that meet its box. A node is if any leaf under it may be.
    bool is_settled = false;
    std::array<bool, 2> knows_users{};  // A leaf always does. If a node does, so do those under it.
    std::array<task_set, 2> users;      // The writers and the readers
    corners least{};
    corners most{};

    [[nodiscard]] bool is_leaf() const { return !children[0]; }
    [[nodiscard]] std::unique_ptr<node>& child_for(const corners& point);
    void fit_children();
  };

  struct frame {
    pitches steps{};
    bool has_wrapped_box = false;  // A box runs on into the next row, as the shape begins in the middle of one
    std::unique_ptr<node> root;
    /// Leaves that were used since the last pruning, by hash, in open addressing. That spares a miss of the cache at
    /// each level.
    std::vector<node*> shortcuts{};
    std::size_t shortcut_count = 0;

    node*& shortcut_to(const corners& point);
  };

  static corners corners_in(const pitches& steps, index_t begin, const std::array<index_t, most_dimensions>& extents);
  static corners corners_of(const byte_box& box);
  static pitches pitches_of(const byte_box& box);
  static bool wraps(const pitches& steps, const corners& point);

  /// Returns whether it met any box but `own`.
  bool follow_all(task_graph& graph, task_id task, const byte_box& box, hazard kind, const node* own);
  node& leaf_for(frame& in, const corners& point);
  node& find_or_insert(frame& in, const corners& point);
  void prune_if_due(const task_graph& graph);
  /// Says whether it has changed anything.
  bool prune(const task_graph& graph, std::unique_ptr<node>& at);

  std::vector<frame> frames_;
  std::size_t boxes_ = 0;
  std::size_t boxes_after_pruning_ = 0;
  std::size_t meetings_ = 0;  // Since then
};

}  // namespace sluice::detail::schedule
