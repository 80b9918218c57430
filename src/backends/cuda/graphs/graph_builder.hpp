#pragma once

#include <atomic>
#include <thread>

#include "backends/cuda/graphs/graph.hpp"
#include "base/threads.hpp"

namespace sluice::detail::cuda {

/// Instantiates a graph on a thread of its own: most of a graph's cost. Destroying this waits for that.
class graph_builder {
 public:
  explicit graph_builder(graph& made) : thread_(start_thread("sluice-graph", [this, &made] { instantiate(made); })) {}
  graph_builder(const graph_builder&) = delete;
  graph_builder& operator=(const graph_builder&) = delete;
  ~graph_builder() { thread_.join(); }

  /// If CUDA refused the graph, it has no executable.
  [[nodiscard]] bool has_ended() const { return has_ended_; }

 private:
  void instantiate(graph& made) {
    if_intact(made.tools().gpu, [&] { made.instantiate(); });
    has_ended_ = true;
  }

  std::atomic<bool> has_ended_ = false;
  std::thread thread_;
};

}  // namespace sluice::detail::cuda
