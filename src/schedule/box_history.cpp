#include "schedule/box_history.hpp"

#include <bit>
#include <utility>

#include "schedule/tuning.hpp"

namespace sluice::detail::schedule {

// NOLINTBEGIN(misc-no-recursion): no deeper than a point has bits

namespace {

constexpr std::size_t dimensions = most_dimensions;
constexpr unsigned coordinates = 2 * dimensions;
constexpr std::size_t box_writers = 0;
constexpr std::size_t box_readers = 1;

}  // namespace

/// One access on its way through the tree of one frame.
class box_history::search {
 public:
  search(task_graph& graph, task_id task, const byte_box& box, hazard kind, const frame& in, const node* own)
      : graph_(graph), task_(task), kind_(kind), box_(box.merged()), frame_(in), own_(own) {
    if (pitches_of(box) == in.steps) {
      core_ = corners_of(box);
      is_all_core_ = true;
    } else if (box_.is_range()) {
      find_core_of_range();
    }
    is_all_core_ = is_all_core_ && !in.has_wrapped_box && !wraps(in.steps, core_);
  }

  /// Returns how many nodes it has met, without the access's own leaf.
  std::size_t descend(node& at) {
    if (!meets_all(at)) {
      if (!may_meet(at)) return 0;
      if (!at.is_leaf()) return descend(*at.children[0]) + descend(*at.children[1]);
    }
    users_under(at, box_writers).precede(graph_, task_, false);
    if (kind_ != hazard::read) users_under(at, box_readers).precede(graph_, task_, false);
    if (&at == own_) return 0;
    if (own_ != nullptr) unsettle(at);
    return 1;
  }

 private:
  /// As many whole rows, or planes, as the range has.
  void find_core_of_range() {
    const pitches& steps = frame_.steps;
    std::array<index_t, dimensions> extents{1, 1, 1, 1};
    std::size_t d = 0;
    for (; d + 1 < dimensions && steps[d + 1] != 0 && steps[d + 1] <= box_.layout.run; ++d) {
      extents[d] = steps[d + 1] / steps[d];
    }
    extents[d] = box_.layout.run / steps[d];
    core_ = corners_in(steps, box_.begin, extents);
    is_all_core_ = box_.layout.run % steps[d] == 0;
  }

  /// Whether the core begins before `ends` end, and ends after `begins` begin.
  [[nodiscard]] bool core_meets(const corners& begins, const corners& ends) const {
    bool meets = true;
    for (std::size_t k = 0; k < coordinates; k += 2)
      meets = meets && core_[k] < ends[k + 1] && begins[k] < core_[k + 1];
    return meets;
  }

  /// A box that holds all those under the node.
  [[nodiscard]] byte_box bounds_of(const node& at) const {
    const pitches& steps = frame_.steps;
    byte_box bounds{.begin = at.least[0], .layout = {.run = at.most[1] - at.least[0]}};
    bool overlaps_itself = false;
    for (std::size_t d = 1; d < dimensions && steps[d] != 0; ++d) {
      overlaps_itself = overlaps_itself || (at.most[2 * d - 1] - at.least[2 * d - 2]) * steps[d - 1] > steps[d];
      bounds.begin += at.least[2 * d] * steps[d];
      bounds.layout.axes[d - 1] = {.count = at.most[2 * d + 1] - at.least[2 * d], .pitch = steps[d]};
    }
    return overlaps_itself ? byte_box::of(bounds.hull()) : bounds;
  }

  /// It may miss that it does.
  [[nodiscard]] bool meets_all(const node& at) const {
    return core_meets(at.most, at.least) ||
           (!is_all_core_ && box_.is_range() && box_.hull().contains(bounds_of(at).hull()));
  }

  /// Exact for a leaf.
  [[nodiscard]] bool may_meet(const node& at) const {
    return is_all_core_ ? core_meets(at.least, at.most) : box_.overlaps(bounds_of(at));
  }

  task_set& users_under(node& at, std::size_t which) const {
    if (at.is_leaf() || std::exchange(at.knows_users[which], true)) return at.users[which];
    at.users[which] = {};
    for (const std::unique_ptr<node>& child : at.children)
      at.users[which].merge(graph_, users_under(*child, which), task_);
    return at.users[which];
  }

  static void unsettle(node& at) {
    if (!std::exchange(at.is_settled, false) || at.is_leaf()) return;
    for (const std::unique_ptr<node>& child : at.children) unsettle(*child);
  }

  task_graph& graph_;
  task_id task_;
  hazard kind_;
  byte_box box_;
  const frame& frame_;
  const node* own_;
  corners core_{};  // Some of the access's bytes, as a box of this frame; or none
  bool is_all_core_ = false;
};

// Bits are taken from each coordinate in turn, the highest first, so that the boxes under a node lie close together.
std::unique_ptr<box_history::node>& box_history::node::child_for(const corners& point) {
  return children[(static_cast<std::uint64_t>(point[branch % coordinates]) >> (branch / coordinates)) & 1U];
}

void box_history::node::fit_children() {
  children[0]->parent = children[1]->parent = this;
  for (std::size_t k = 0; k < coordinates; ++k) {
    least[k] = std::min(children[0]->least[k], children[1]->least[k]);
    most[k] = std::max(children[0]->most[k], children[1]->most[k]);
  }
  is_settled = children[0]->is_settled || children[1]->is_settled;
  knows_users = {};
}

box_history::pitches box_history::pitches_of(const byte_box& box) {
  return {1, box.layout.axes[0].pitch, box.layout.axes[1].pitch, box.layout.axes[2].pitch};
}

box_history::corners box_history::corners_in(const pitches& steps, index_t begin,
                                             const std::array<index_t, most_dimensions>& extents) {
  corners point{};
  for (std::size_t d = dimensions; d-- > 0;) {
    point[2 * d] = d == 0 ? begin : (steps[d] != 0 ? begin / steps[d] : 0);
    point[2 * d + 1] = point[2 * d] + std::max<index_t>(extents[d], 1);
    begin -= point[2 * d] * steps[d];
  }
  return point;
}

box_history::corners box_history::corners_of(const byte_box& box) {
  const auto& axes = box.layout.axes;
  return corners_in(pitches_of(box), box.begin, {box.layout.run, axes[0].count, axes[1].count, axes[2].count});
}

bool box_history::wraps(const pitches& steps, const corners& point) {
  for (std::size_t d = 1; d < dimensions && steps[d] != 0; ++d) {
    if (point[2 * d - 1] * steps[d - 1] > steps[d]) return true;
  }
  return false;
}

box_history::node*& box_history::frame::shortcut_to(const corners& point) {
  std::uint64_t hash = 0;
  for (const index_t each : point)
    hash = (std::rotl(hash, 23) + static_cast<std::uint64_t>(each)) * 0x9E3779B97F4A7C15U;
  std::size_t at = hash >> (64 - std::countr_zero(shortcuts.size()));
  while (shortcuts[at] != nullptr && shortcuts[at]->least != point) at = (at + 1) & (shortcuts.size() - 1);
  return shortcuts[at];
}

box_history::node& box_history::leaf_for(frame& in, const corners& point) {
  if (3 * in.shortcut_count >= in.shortcuts.size()) {
    constexpr std::size_t fewest = 16;
    const std::vector<node*> old =
        std::exchange(in.shortcuts, std::vector<node*>(std::max(2 * in.shortcuts.size(), fewest)));
    for (node* each : old) {
      if (each != nullptr) in.shortcut_to(each->least) = each;
    }
  }
  node*& known = in.shortcut_to(point);
  if (known == nullptr) {
    known = &find_or_insert(in, point);
    ++in.shortcut_count;
  }
  return *known;
}

box_history::node& box_history::find_or_insert(frame& in, const corners& point) {
  node* nearest = in.root.get();
  while (nearest != nullptr && !nearest->is_leaf()) nearest = nearest->child_for(point).get();
  if (nearest != nullptr && nearest->least == point) return *nearest;

  auto made = std::make_unique<node>();
  node& leaf = *made;
  leaf.least = leaf.most = point;
  in.has_wrapped_box = in.has_wrapped_box || wraps(in.steps, point);
  ++boxes_;
  if (nearest == nullptr) return *(in.root = std::move(made));

  auto parent = std::make_unique<node>();
  for (unsigned k = 0; k < coordinates; ++k) {
    const auto differing = static_cast<std::uint64_t>(nearest->least[k] ^ point[k]);
    if (differing == 0) continue;
    parent->branch = std::max(parent->branch, static_cast<unsigned>(std::bit_width(differing) - 1) * coordinates + k);
  }
  std::unique_ptr<node>* place = &in.root;
  for (; !(*place)->is_leaf() && (*place)->branch > parent->branch; place = &(*place)->child_for(point)) {
    (*place)->knows_users = {};
    for (std::size_t k = 0; k < coordinates; ++k) {
      (*place)->least[k] = std::min((*place)->least[k], point[k]);
      (*place)->most[k] = std::max((*place)->most[k], point[k]);
    }
  }
  parent->parent = (*place)->parent;
  parent->child_for(point) = std::move(made);
  parent->children[parent->children[0] ? 1 : 0] = std::move(*place);
  parent->fit_children();
  *place = std::move(parent);
  return leaf;
}

bool box_history::follow_all(task_graph& graph, task_id task, const byte_box& box, hazard kind, const node* own) {
  std::size_t met = 0;
  for (const frame& each : frames_) met += search(graph, task, box, kind, each, own).descend(*each.root);
  meetings_ += met;
  return met != 0;
}

void box_history::follow(task_graph& graph, task_id task, byte_range bytes, hazard kind) {
  follow_all(graph, task, byte_box::of(bytes), kind, nullptr);
  prune_if_due(graph);
}

void box_history::access(task_graph& graph, task_id task, const byte_box& box, hazard kind) {
  if (kind == hazard::observe) {
    follow_all(graph, task, box, kind, nullptr);
    return prune_if_due(graph);
  }
  auto found = std::ranges::find(frames_, pitches_of(box), &frame::steps);
  if (found == frames_.end()) found = frames_.insert(found, {.steps = pitches_of(box), .root = nullptr});
  const corners point = corners_of(box);
  node& own = leaf_for(*found, point);
  if (!own.is_settled) own.is_settled = !follow_all(graph, task, box, kind, &own) || kind == hazard::write;

  auto& [writer, readers] = own.users;
  if (kind == hazard::write) {
    writer.hand_over(graph, task);
    readers.hand_over(graph, task);
    writer.keep(graph, task);
  } else {
    writer.precede(graph, task, false);
    readers.insert(graph, task);
  }
  const std::size_t changed = kind == hazard::write ? box_writers : box_readers;
  for (node* above = own.parent; above != nullptr; above = above->parent) {
    if (!above->knows_users[changed] && (above->is_settled || !own.is_settled)) break;
    above->knows_users[changed] = false;
    above->is_settled = above->is_settled || own.is_settled;
  }
  prune_if_due(graph);
}

// A box whose tasks have ended is kept while it is in nobody's way: a tile is soon used again.
void box_history::prune_if_due(const task_graph& graph) {
  constexpr std::size_t slack = 64;
  if (meetings_ <= boxes_ + slack && boxes_ <= 2 * boxes_after_pruning_ + tuning::idle_boxes) return;
  for (frame& each : frames_) {
    if (!prune(graph, each.root)) continue;
    each.shortcuts = std::vector<node*>();
    each.shortcut_count = 0;
  }
  std::erase_if(frames_, [](const frame& each) { return !each.root; });
  boxes_after_pruning_ = boxes_;
  meetings_ = 0;
}

bool box_history::prune(const task_graph& graph, std::unique_ptr<node>& at) {
  if (at->is_leaf()) {
    if (at->users[box_writers].is_live(graph) || at->users[box_readers].is_live(graph)) return false;
    at.reset();
    --boxes_;
    return true;
  }
  auto& [first, second] = at->children;
  const bool first_has_changed = prune(graph, first);
  if (!prune(graph, second) && !first_has_changed) return false;
  if (first && second) {
    at->fit_children();
  } else {
    node* above = at->parent;
    at = std::move(first ? first : second);
    if (at) at->parent = above;
  }
  return true;
}

// NOLINTEND(misc-no-recursion)

}  // namespace sluice::detail::schedule
