#pragma once

#include "backends/cuda/graphs/graph_cache.hpp"
#include "backends/cuda/graphs/loop_graph.hpp"
#include "backends/cuda/launcher.hpp"
#include "backends/cuda/tuning.hpp"

namespace sluice::detail::cuda {

/// Queues loops as graphs, which it keeps. For any thread, with the context current.
class loop_launcher {
 public:
  loop_launcher(const graph_tools& tools, const launcher& plain) : tools_(tools), plain_(plain) {}

  /// Says why, if there can be no graph. Throws if CUDA will not launch it.
  std::optional<std::string> try_queue(const task& loop, const lane& on);
  /// Admits and queues a short loop whose graph is kept, and which runs no code of the user's here. Leaves any other
  /// alone.
  bool try_queue_known(task& loop, const lane& on, backend_listener& listener);

  void forget_graphs() noexcept { cache_.clear(); }

  [[nodiscard]] index_t cached() const { return static_cast<index_t>(cache_.size()); }
  [[nodiscard]] index_t built() const { return built_; }
  [[nodiscard]] index_t refused() const { return refused_; }

 private:
  struct entry {
    loop_signature signature;
    std::unique_ptr<loop_graph> made;
    std::string refusal;
    int failures = 0;
    int entries_before_retry = 0;
  };

  bool prepare(entry& known, const loop_plan& plan, char* table, const lane& on);

  const graph_tools& tools_;
  const launcher& plain_;
  graph_cache<entry> cache_{tuning::cached_loops};
  std::atomic<index_t> built_ = 0;
  std::atomic<index_t> refused_ = 0;
};

}  // namespace sluice::detail::cuda
