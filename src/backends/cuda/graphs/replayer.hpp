#pragma once

#include "backends/cuda/graphs/graph_builder.hpp"
#include "backends/cuda/graphs/graph_cache.hpp"
#include "backends/cuda/graphs/section.hpp"
#include "backends/cuda/launcher.hpp"
#include "backends/cuda/tuning.hpp"

namespace sluice::detail::cuda {

/// Queues a window of tasks as one graph. For the dispatcher.
class replayer {
 public:
  replayer(const graph_tools& tools, launcher& plain) : tools_(tools), plain_(plain) {}

  /// Says whether there was a graph. If not, no task has been touched.
  bool try_replay(lane& on, schedule::lane_index index, const schedule::pattern& shape, std::span<task* const> tasks,
                  bool is_device_idle, backend_listener& listener);

  void allow_building_aside() { builds_aside_ = true; }
  /// Waits for a graph that is being built aside, if there is one.
  void finish_building();
  void forget_graphs() noexcept {
    aside_.reset();
    cache_.clear();
  }

  [[nodiscard]] index_t cached() const { return static_cast<index_t>(cache_.size()); }
  [[nodiscard]] index_t built() const { return built_; }

 private:
  /// Has no graph for a while if CUDA refused it. The cause may have been one task's size.
  struct entry {
    std::unique_ptr<graph> whole;
    std::unique_ptr<section> part;
    std::vector<std::uint64_t> combination;  // Of a shape with calls
    int refusals = 0;
    int windows_before_retry = 0;

    void drop_graph();
  };
  using key = graph_cache<entry>::key;

  /// An entry that is out of the cache while its graph is instantiated.
  struct aside {
    key name;
    std::unique_ptr<entry> made;
    std::unique_ptr<graph_builder> builder;
  };

  /// Sets `combination_` to the shape, its members that are there, and their recordings. Gives its hash, unless a call
  /// has none.
  std::optional<std::uint64_t> combine(const lane& on, const schedule::pattern& shape, std::span<task* const> tasks);
  /// Takes `made` away if it goes on aside.
  void build(std::unique_ptr<entry>& made, const key& name, lane& on, const schedule::pattern& shape,
             std::span<task* const> tasks);
  bool try_run(entry& found, lane& on, const schedule::pattern& shape, std::span<task* const> tasks,
               backend_listener& listener);
  static bool try_load(entry& found, std::span<task* const> tasks, char* table);

  const graph_tools& tools_;
  launcher& plain_;
  graph_cache<entry> cache_{tuning::cached_replays};
  std::unique_ptr<aside> aside_;
  std::vector<task*> admitted_;
  std::vector<std::uint64_t> combination_;
  schedule::recent_table<bool, tuning::remembered_combinations> combinations_seen_;
  index_t built_ = 0;
  bool builds_aside_ = false;
};

}  // namespace sluice::detail::cuda
