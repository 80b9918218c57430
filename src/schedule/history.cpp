#include "schedule/history.hpp"

namespace sluice::detail::schedule {

void history::users::access(task_graph& graph, task_id task, hazard kind) {
  graph.add_edge(writer, task);
  if (kind != hazard::read) {
    for (const task_id reader : readers) graph.add_edge(reader, task);
  }
  if (kind == hazard::write) {
    writer = task;
    readers.clear();
  } else if (kind == hazard::read && writer != task) {
    if (readers.full()) {
      prune(graph);
      readers.reserve(2 * readers.size());  // Keeps pruning constant for each reader, on average
    }
    readers.push_back(task);
  }
}

bool history::users::prune(const task_graph& graph) {
  if (!graph.is_unfinished(writer)) writer = {};
  readers.erase_if([&](task_id reader) { return !graph.is_unfinished(reader); });
  return writer != task_id{} || !readers.empty();
}

void history::access(task_graph& graph, task_id task, byte_range bytes, hazard kind) {
  if (bytes.begin >= bytes.end) return;
  if (!runs_) {
    if (bytes == only_range_ || !only_users_.prune(graph)) {
      only_range_ = bytes;
      only_users_.access(graph, task, kind);
      return;
    }
    runs_ = std::make_unique<run_set>();
    runs_->by_begin.emplace(only_range_.begin, run{.end = only_range_.end, .by = only_users_});
  }
  constexpr std::size_t many_runs = 64;
  if (kind == hazard::read && bytes == runs_->wide.bytes) return read_wide_again(graph, task);
  if (kind != hazard::read) end_wide_reads(graph, task);
  if (access_runs(graph, task, bytes, kind) >= many_runs && kind == hazard::read) {
    end_wide_reads(graph, task);
    runs_->wide.bytes = bytes;
    runs_->wide.first = task;
  }
  if (runs_->by_begin.size() > runs_->prune_at) prune_runs(graph);
}

void history::read_wide_again(task_graph& graph, task_id task) {
  wide_reads& wide = runs_->wide;
  if (task == wide.first) return;
  if (wide.writers == task_id{}) {
    wide.writers = graph.add_join();
    access_runs(graph, wide.writers, wide.bytes, hazard::read);
    graph.seal(wide.writers);
  }
  graph.add_edge(wide.writers, task);
  wide.later.access(graph, task, hazard::read);
}

// `task` is still being added, and must not come to follow a join that follows it.
void history::end_wide_reads(task_graph& graph, task_id task) {
  wide_reads& wide = runs_->wide;
  if (wide.first == task_id{}) return;
  if (wide.later.prune(graph)) {
    const task_id readers = graph.add_join();
    for (const task_id each : wide.later.readers) {
      if (each != task) graph.add_edge(each, readers);
    }
    if (*(wide.later.readers.end() - 1) == task) access_runs(graph, task, wide.bytes, hazard::read);
    access_runs(graph, readers, wide.bytes, hazard::read);
    graph.seal(readers);
  }
  wide = {};
}

history::run_map::iterator history::split(std::int64_t at) {
  run_map& runs = runs_->by_begin;
  const auto next = runs.lower_bound(at);
  if (next == runs.begin()) return next;
  run& before = std::prev(next)->second;
  if (before.end <= at) return next;
  const auto second_half = runs.emplace_hint(next, at, before);
  before.end = at;
  return second_half;
}

std::size_t history::access_runs(task_graph& graph, task_id task, byte_range bytes, hazard kind) {
  std::size_t met = 0;
  run_map& runs = runs_->by_begin;
  auto next = split(bytes.begin);
  auto previous = runs.end();
  for (std::int64_t at = bytes.begin; at < bytes.end; ++met) {
    if (next == runs.end() || next->first > at) {
      const std::int64_t gap_end = next == runs.end() ? bytes.end : std::min(next->first, bytes.end);
      next = runs.emplace_hint(next, at, run{.end = gap_end, .by = {}});
    } else if (next->second.end > bytes.end) {
      split(bytes.end);
    }
    users& by = next->second.by;
    if (!graph.is_unfinished(by.writer)) by.writer = {};
    by.access(graph, task, kind);
    at = next->second.end;
    if (previous != runs.end() && previous->second.by == by) {
      previous->second.end = at;
      next = runs.erase(next);
    } else {
      previous = next++;
    }
  }
  return met;
}

void history::prune_runs(const task_graph& graph) {
  constexpr std::size_t slack = 64;
  run_map& runs = runs_->by_begin;
  for (auto next = runs.begin(); next != runs.end();) {
    next = next->second.by.prune(graph) ? std::next(next) : runs.erase(next);
  }
  runs_->prune_at = 2 * runs.size() + slack;
}

}  // namespace sluice::detail::schedule
