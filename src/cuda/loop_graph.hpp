#pragma once

#include <deque>

#include "cuda/graph.hpp"
#include "runtime/recorder.hpp"

namespace sluice::detail::cuda {

/// All that decides a loop's graph, as a flat list.
using loop_signature = std::vector<schedule::member_shape>;

loop_signature signature_of(const recorded_loop& loop);

/// A recorded loop as a graph with a WHILE node. Every call needs the context, and may throw.
class loop_graph {
 public:
  /// Calls the loop's stream calls, to capture them.
  loop_graph(const workshop& tools, const lane& on, const recorded_loop& loop);

  /// Sets the arguments of a loop with the same signature. Captures its stream calls afresh, unless
  /// the graph was built from it.
  void load(const recorded_loop& loop, char* table);
  void run(const char* table) const { whole_.run(table); }

 private:
  void add_loop(cursor& place, const recorded_loop& loop);
  void add_unrolled(cursor& place, const recorded_loop& loop, int steps, loop_control* control);
  void add_in_turn(cursor& place, const recorded_loop& loop);
  graph_handle capture(task& call);

  struct load_position {
    std::size_t control = 0;
    std::size_t launches = 0;
    std::size_t call = 0;
  };
  void load(const recorded_loop& loop, char* table, load_position& next);

  graph whole_;
  cudaGraph_t top_ = nullptr;
  stream capturing_;
  bool is_fresh_ = true;
  // Each in the order of the tasks.
  std::vector<std::size_t> controls_;
  std::deque<section> sections_;
  std::vector<cudaGraphNode_t> calls_;
};

}  // namespace sluice::detail::cuda
