#include "schedule/window_holds.hpp"

#include <algorithm>

namespace sluice::detail::schedule {

void window_holds::add(task_graph& graph, source& from, task_id id, std::size_t place, duration now) {
  const std::span<const member_shape> expected = from.pattern_->members();
  if (expected[place < expected.size() ? place : place % expected.size()].code != graph[id].traits.code) {
    return stop(graph, from);
  }
  if (from.held_.empty()) {
    from.began_ = now;
    holding_.push_back(&from);
  }
  from.held_.push_back(id);
  graph.hold(id);
}

void window_holds::go_on(task_graph& graph, source& from, std::shared_ptr<const pattern> known, std::size_t left,
                         duration now) {
  release(graph, from, known ? left : 0);
  from.pattern_ = std::move(known);
  if (from.held_.empty()) return;
  from.began_ = now;
  holding_.push_back(&from);
}

void window_holds::stop(task_graph& graph, source& from) {
  release(graph, from, 0);
  from.pattern_.reset();
}

void window_holds::release(task_graph& graph, source& from, std::size_t kept) {
  if (from.held_.empty()) return;
  const auto end = from.held_.end() - static_cast<std::ptrdiff_t>(std::min(kept, from.held_.size()));
  std::for_each(from.held_.begin(), end, [&](task_id id) { graph.release(id); });
  from.held_.erase(from.held_.begin(), end);
  std::erase(holding_, &from);
}

void window_holds::release_overdue(task_graph& graph, duration now) {
  while (!holding_.empty() && now >= deadline()) stop(graph, *holding_.front());
}

std::optional<duration> window_holds::deadline() const {
  return holding_.empty() ? std::nullopt : std::optional(holding_.front()->began_ + tuning::longest_hold_in_a_loop);
}

}  // namespace sluice::detail::schedule
