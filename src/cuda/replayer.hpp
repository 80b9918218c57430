#pragma once

#include "cuda/graph.hpp"
#include "cuda/graph_cache.hpp"
#include "cuda/launcher.hpp"
#include "runtime/tuning.hpp"

namespace sluice::detail::cuda {

/// Queues a stretch of tasks as one graph. For the dispatcher.
class replayer {
 public:
  replayer(const workshop& tools, launcher& plain) : tools_(tools), plain_(plain) {}

  /// Says whether there was a graph. If not, the tasks were launched one by one.
  bool replay(lane& on, schedule::lane_index index, const schedule::pattern& shape, std::span<task* const> tasks,
              backend_listener& listener);

  [[nodiscard]] index_t cached() const { return static_cast<index_t>(cache_.size()); }
  [[nodiscard]] index_t built() const { return built_; }

 private:
  /// Has no graph if CUDA refused the shape.
  struct entry {
    std::unique_ptr<graph> whole;
    std::unique_ptr<section> part;
  };

  std::unique_ptr<entry> build(lane& on, const schedule::pattern& shape, std::span<task* const> tasks);
  /// For a stretch in which a task that the graph cannot leave out has been refused.
  void queue_admitted(lane& on, backend_listener& listener);
  void run(entry& found, lane& on, char* table, std::span<task* const> tasks, backend_listener& listener);

  const workshop& tools_;
  launcher& plain_;
  graph_cache<entry> cache_{tuning::cached_replays};
  std::vector<task*> admitted_;
  index_t built_ = 0;
};

}  // namespace sluice::detail::cuda
