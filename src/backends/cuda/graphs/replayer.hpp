#pragma once

#include "backends/cuda/graphs/graph_cache.hpp"
#include "backends/cuda/graphs/section.hpp"
#include "backends/cuda/launcher.hpp"
#include "backends/cuda/tuning.hpp"

namespace sluice::detail::cuda {

/// Queues a window of tasks as one graph. For the dispatcher.
class replayer {
 public:
  replayer(const graph_tools& tools, launcher& plain) : tools_(tools), plain_(plain) {}

  /// Says whether there was a graph. If not, the tasks were launched one by one.
  bool replay(lane& on, schedule::lane_index index, const schedule::pattern& shape, std::span<task* const> tasks,
              backend_listener& listener);

  void forget_graphs() noexcept { cache_.clear(); }

  [[nodiscard]] index_t cached() const { return static_cast<index_t>(cache_.size()); }
  [[nodiscard]] index_t built() const { return built_; }

 private:
  /// Has no graph for a while if CUDA refused it. The cause may have been one task's size.
  struct entry {
    std::unique_ptr<graph> whole;
    std::unique_ptr<section> part;
    int refusals = 0;
    int windows_before_retry = 0;

    void drop_graph();
  };

  void build(entry& made, lane& on, const schedule::pattern& shape, std::span<task* const> tasks);
  /// For a window in which a task that the graph cannot leave out has been refused.
  void queue_admitted(lane& on, backend_listener& listener);
  void run(entry& found, lane& on, char* table, std::span<task* const> tasks, backend_listener& listener);

  const graph_tools& tools_;
  launcher& plain_;
  graph_cache<entry> cache_{tuning::cached_replays};
  std::vector<task*> admitted_;
  index_t built_ = 0;
};

}  // namespace sluice::detail::cuda
