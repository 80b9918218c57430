// How a whole program is timed and checked. An iteration is one run, from its first launch to the end of its work.
#pragma once

#include "../grid.cuh"
#include "../workspace.cuh"

namespace bench {

using graph_builder = std::function<graph(cudaStream_t)>;

/// The ways to run a program's kernels. None need wait at its end, and all must leave the same bits.
struct host_loops {
  std::function<void(cudaStream_t)> on_stream;
  /// Makes the loop's buffers, and returns the loop.
  std::function<std::function<void()>(lender&)> with_sluice;
  /// Each builds the whole program as one graph. The fastest is the variant `graph`.
  std::vector<graph_builder> graphs;
  /// A graph that does not test for the end at every step, and so may take needless steps.
  graph_builder unrolled_graph{};
};

struct program_case {
  std::string name;
  int runs;
  std::function<host_loops(workspace&)> set_up;
};

/// Registers `stream`, `graph` and `sluice`, and `first/stream` and `first/sluice`, which start afresh for each run.
void add_program(const program_case& which);
/// Registers `graph_unrolled`.
void add_unrolled_graph(const program_case& which);

/// The graph of what a loop queues.
inline graph_builder captured(const std::function<void(cudaStream_t)>& loop) {
  return [loop](cudaStream_t queue) { return capture(queue, [&] { loop(queue); }); };
}

}  // namespace bench
