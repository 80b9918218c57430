#pragma once

#include "cuda/graph_cache.hpp"
#include "cuda/launcher.hpp"
#include "cuda/loop_graph.hpp"
#include "runtime/tuning.hpp"

namespace sluice::detail::cuda {

/// Runs loop tasks: as a graph, or from the host if there can be none. For any thread, with the context current.
class loop_runner {
 public:
  loop_runner(const workshop& tools, const launcher& plain) : tools_(tools), plain_(plain) {}

  /// Throws if a task of the loop fails.
  void run(task& loop, const lane& on);

  [[nodiscard]] index_t cached() const { return static_cast<index_t>(cache_.size()); }
  [[nodiscard]] index_t built() const { return built_; }
  [[nodiscard]] index_t driven() const { return driven_; }

 private:
  struct entry {
    loop_signature signature;
    std::unique_ptr<loop_graph> made;
    std::string refusal;
    int failures = 0;
    int entries_before_retry = 0;
  };

  bool prepare(entry& known, const recorded_loop& loop, char* table, const lane& on);
  void drive(const recorded_loop& loop, cudaStream_t queue) const;

  const workshop& tools_;
  const launcher& plain_;
  graph_cache<entry> cache_{tuning::cached_loops};
  std::atomic<index_t> built_ = 0;
  std::atomic<index_t> driven_ = 0;
};

}  // namespace sluice::detail::cuda
