#pragma once

#include <map>
#include <memory>

#include "schedule/task_graph.hpp"

namespace sluice::detail::schedule {

/// For each byte of one allocation: its last writer, and its readers since.
class history {
 public:
  /// Adds the edges that order `task` after every earlier access it conflicts with.
  void access(task_graph& graph, task_id task, byte_range bytes, hazard kind);

  /// How many runs of bytes are tracked.
  [[nodiscard]] std::size_t size() const { return runs_ ? runs_->by_begin.size() : 1; }

 private:
  struct users {
    task_id writer;
    small_vector<task_id, 2> readers;

    void access(task_graph& graph, task_id task, hazard kind);
    /// Forgets finished tasks, and says whether any are left.
    bool prune(const task_graph& graph);
    friend bool operator==(const users&, const users&) = default;
  };

  struct run {
    std::int64_t end = 0;
    users by;
  };

  using run_map = std::map<std::int64_t, run>;

  /// Reads of one range that spans many runs, with no write since the first of them. If each were
  /// entered in every run, n writers of slices and n readers of the whole would make n * n edges.
  /// Instead the later ones follow one join of the writers, and are joined in turn when a write comes.
  struct wide_reads {
    byte_range bytes;
    task_id first;
    task_id writers;
    users later;
  };

  struct run_set {
    run_map by_begin;
    std::size_t prune_at = 0;
    wide_reads wide;
  };

  /// Returns how many runs it met.
  std::size_t access_runs(task_graph& graph, task_id task, byte_range bytes, hazard kind);
  void read_wide_again(task_graph& graph, task_id task);
  void end_wide_reads(task_graph& graph, task_id task);
  run_map::iterator split(std::int64_t at);
  void prune_runs(const task_graph& graph);

  // While every unfinished access names the same bytes, which is the usual case, there is no map.
  byte_range only_range_;
  users only_users_;
  std::unique_ptr<run_set> runs_;
};

}  // namespace sluice::detail::schedule
