#include "schedule/history.hpp"

#include <utility>

namespace sluice::detail::schedule {

// NOLINTBEGIN(misc-no-recursion): no deeper than an offset has bits

/// One access on its way through the tree.
class history::visit {
 public:
  visit(task_graph& graph, task_id task, hazard kind) : graph_(graph), task_(task), kind_(kind) {}

  /// For an access to just the bytes that these are the users of.
  void match(users& by) const {
    kind_ == hazard::write ? replace(by) : follow(by);
    enter(by);
  }

  void walk(tree& in, byte_range space, byte_range bytes) {
    descend(in, &in.root, space, bytes);
    // Now that the task has its edges, it may turn out to stand for the members.
    for (task_set* each : summaries_) each->insert(graph_, task_);
  }

  /// Follows what a merged box conflicts with under a cell, and enters nothing.
  void cross(tree& in, cell& at, byte_range space, const byte_box& box) const {
    if (!box.overlaps(byte_box::of(space))) return;
    ++in.cells_crossed;
    follow(at.whole);
    if (!at.halves && at.parts.empty()) return;
    if (box.contains(byte_box::of(space))) {
      users_within(at, writers).precede(graph_, task_, false);
      if (kind_ != hazard::read) users_within(at, readers).precede(graph_, task_, false);
      return;
    }
    for (entry& each : at.parts) {
      if (each.by.is_live(graph_) && box.overlaps(byte_box::of(each.bytes))) follow(each.by);
    }
    for (std::size_t side = 0; at.halves && side < 2; ++side) cross(in, (*at.halves)[side], space.half(side), box);
  }

 private:
  static constexpr std::size_t writers = 0;
  static constexpr std::size_t readers = 1;
  static constexpr std::size_t most_parts = 16;

  /// `bytes` lie within `space`, which is the cell's.
  void descend(tree& in, cell* at, byte_range space, byte_range bytes) {
    while (bytes != space) {
      if (at->within && kind_ != hazard::observe) {
        if (auto& kept = (*at->within)[kind_ == hazard::write ? writers : readers]) summaries_.push_back(&*kept);
      }
      // A chain of tasks on one slice costs no more than one on a whole buffer.
      for (entry& each : at->parts) {
        if (each.stands_for_all && each.bytes == bytes) return match(each.by);
      }
      follow(at->whole);
      if (!at->halves) {
        if (try_leaf(*at, bytes)) return;
        split(in, *at, space);
      }
      const byte_range first = space.half(0);
      const byte_range second = space.half(1);
      const bool reaches_second = second.overlaps(bytes);
      if (reaches_second && first.overlaps(bytes)) {
        descend(in, &at->halves->front(), first, first.shared_with(bytes));
        bytes = second.shared_with(bytes);
      }
      space = reaches_second ? second : first;
      at = &(*at->halves)[reaches_second ? 1 : 0];
    }
    cover(in, *at);
  }

  void follow(users& by) const {
    if (by.writer != task_id{}) graph_.add_edge(by.writer, task_);
    if (kind_ != hazard::read && !by.readers.empty()) by.readers.precede(graph_, task_, kind_ == hazard::write);
  }

  void replace(users& by) const {
    graph_.add_edge(std::exchange(by.writer, {}), task_);
    by.readers.hand_over(graph_, task_);
  }

  void enter(users& by) const {
    if (kind_ == hazard::write) {
      by.writer = task_;
    } else if (kind_ == hazard::read && by.writer != task_) {
      by.readers.insert(graph_, task_);
    }
  }

  void cover(tree& in, cell& at) const {
    if (kind_ == hazard::write) {
      replace_within(in, at);
    } else if (at.halves || !at.parts.empty()) {
      users_within(at, writers).precede(graph_, task_, kind_ == hazard::read);
      if (kind_ == hazard::observe) users_within(at, readers).precede(graph_, task_, false);
      for (entry& each : at.parts) each.stands_for_all = false;
    }
    match(at.whole);
  }

  void replace_within(tree& in, cell& at) const {
    for (entry& each : at.parts) replace(each.by);
    at.parts.clear();
    at.within.reset();
    if (!at.halves) return;
    for (cell& half : *at.halves) {
      replace(half.whole);
      replace_within(in, half);
    }
    at.halves.reset();
    in.cells -= 2;
  }

  task_set& users_within(cell& at, std::size_t which) const {
    if (!at.within) at.within = std::make_unique<decltype(cell::within)::element_type>();
    std::optional<task_set>& kept = (*at.within)[which];
    if (kept) return *kept;
    task_set& all = kept.emplace();
    const auto take = [&](users& by) {
      if (which == readers) {
        all.merge(graph_, by.readers, task_);
      } else if (graph_.is_unfinished(by.writer)) {
        all.keep(graph_, by.writer);
      }
    };
    for (entry& each : at.parts) take(each.by);
    if (!at.halves) return all;
    for (cell& half : *at.halves) {
      take(half.whole);
      if (half.halves || !half.parts.empty()) all.merge(graph_, users_within(half, which), task_);
    }
    return all;
  }

  /// Does nothing, and says so, if the leaf has no room for the access.
  bool try_leaf(cell& leaf, byte_range bytes) const {
    std::vector<entry>& parts = leaf.parts;
    const auto gives_room = [&](const entry& each) {
      return kind_ == hazard::write ? bytes.contains(each.bytes) : each.bytes == bytes;
    };
    if (parts.size() >= most_parts && kind_ != hazard::observe && std::ranges::none_of(parts, gives_room)) {
      std::erase_if(parts, [&](entry& each) { return !each.by.is_live(graph_); });
      if (parts.size() >= most_parts) return false;
    }
    entry* own = nullptr;
    for (entry& each : parts) {
      if (!each.bytes.overlaps(bytes)) continue;
      each.stands_for_all = false;
      if (!gives_room(each) || kind_ != hazard::write) {
        follow(each.by);
        if (each.bytes == bytes) own = &each;
        continue;
      }
      replace(each.by);
      each.bytes = own == nullptr ? bytes : byte_range{};
      if (own == nullptr) own = &each;
    }
    if (kind_ == hazard::observe) return true;
    if (own == nullptr) {
      parts.reserve(most_parts);
      own = &parts.emplace_back(entry{.bytes = bytes, .by = {}});
    }
    enter(own->by);
    own->stands_for_all = kind_ == hazard::write;
    if (kind_ == hazard::write) std::erase_if(parts, [](const entry& each) { return each.bytes.empty(); });
    return true;
  }

  void split(tree& in, cell& leaf, byte_range space) const {
    leaf.halves = std::make_unique<std::array<cell, 2>>();
    in.cells += 2;
    for (entry& each : leaf.parts) {
      for (const std::size_t side : {0U, 1U}) {
        const byte_range half = space.half(side);
        if (!half.overlaps(each.bytes)) continue;
        cell& into = (*leaf.halves)[side];
        // The first entry that covers a half is its whole. Any other stays a part, as it may have another writer.
        const bool is_whole = each.bytes.contains(half) && !into.whole.is_live(graph_);
        if (!is_whole) into.parts.reserve(most_parts);
        users& by =
            is_whole ? into.whole : into.parts.emplace_back(entry{.bytes = half.shared_with(each.bytes), .by = {}}).by;
        by.writer = each.by.writer;
        by.readers.merge(graph_, each.by.readers, task_);
      }
    }
    leaf.parts = std::vector<entry>();
  }

  task_graph& graph_;
  task_id task_;
  hazard kind_;
  small_vector<task_set*, 8> summaries_;  // Of the cells that the access lies within
};

void history::access(task_graph& graph, task_id task, byte_range bytes, hazard kind) {
  if (bytes.empty()) return;
  if (!tree_) {
    if (bytes == only_.bytes || !only_.by.is_live(graph)) {
      only_.bytes = bytes;
      return visit(graph, task, kind).match(only_.by);
    }
    plant_tree();
  }
  const byte_range whole{.begin = 0, .end = bytes_};
  if (kind != hazard::observe) tree_->shortest = std::min(tree_->shortest, bytes.end - bytes.begin);
  if (kind == hazard::write && bytes == whole) tree_->shortest = bytes_;
  if (tree_->boxes.size() != 0) tree_->boxes.follow(graph, task, bytes, kind);
  visit(graph, task, kind).walk(*tree_, whole, bytes);
  if (tree_->cells > tree_->prune_at) prune_tree(graph);
}

void history::access(task_graph& graph, task_id task, const byte_box& box, hazard kind) {
  if (!tree_) plant_tree();
  cell& root = tree_->root;
  if (root.halves || !root.parts.empty() || root.whole.is_live(graph)) {
    // A range that fits in no gap meets the box wherever it meets its hull.
    const byte_box crossing = tree_->shortest > box.widest_gap() ? byte_box::of(box.hull()) : box.merged();
    visit(graph, task, kind).cross(*tree_, root, {.begin = 0, .end = bytes_}, crossing);
    if (tree_->cells_crossed > tree_->prune_at) prune_tree(graph);
  }
  tree_->boxes.access(graph, task, box, kind);
}

void history::plant_tree() {
  tree_ = std::make_unique<tree>();
  tree_->shortest = only_.bytes.empty() ? bytes_ : only_.bytes.end - only_.bytes.begin;
  if (!only_.bytes.empty()) tree_->root.parts.push_back(std::exchange(only_, {}));
}

void history::prune_tree(const task_graph& graph) {
  constexpr std::size_t slack = 64;
  if (!prune(graph, tree_->root)) tree_->shortest = bytes_;
  tree_->prune_at = 2 * tree_->cells + slack;
  tree_->cells_crossed = 0;
}

bool history::prune(const task_graph& graph, cell& part) {
  std::erase_if(part.parts, [&](entry& each) { return !each.by.is_live(graph); });
  if (part.halves) {
    const bool keeps_first = prune(graph, part.halves->front());
    if (!prune(graph, part.halves->back()) && !keeps_first) {
      part.halves.reset();
      tree_->cells -= 2;
    }
  }
  const bool keeps_some = part.halves || !part.parts.empty();
  if (!keeps_some) part.within.reset();
  return part.whole.is_live(graph) || keeps_some;
}

// NOLINTEND(misc-no-recursion)

}  // namespace sluice::detail::schedule
