#pragma once

#include <array>
#include <memory>

#include "backends/cuda/graphs/patched_node.hpp"
#include "backends/cuda/launcher.hpp"
#include "backends/cuda/tuning.hpp"

namespace sluice::detail::cuda {

/// Queues any launches that follow each other on one lane, with no pattern, through graphs that are a line of kernel
/// nodes. Giving a node new arguments costs the host a sixth of a launch, and another kernel about half.
/// For the dispatcher.
class chains {
 public:
  chains(const graph_tools& tools, launcher& plain, lane& on) : tools_(tools), plain_(plain), lane_(on) {}

  /// Builds the graphs and runs them with nothing to do, so that their first use costs no more than a later one.
  void warm_up();
  /// Returns how many launches it took.
  index_t run(std::span<task* const> tasks, bool is_device_idle, backend_listener& listener);
  void forget_graphs() noexcept { lines_ = {}; }

 private:
  struct line {
    std::unique_ptr<graph> whole;
    std::vector<patched_node> nodes;
    int times_wanted = 0;
  };

  void build(line& made, std::size_t length);
  [[nodiscard]] bool fits_a_node(const task& next);
  std::size_t run_plainly(std::span<task* const> tasks, backend_listener& listener);
  /// Takes some of the first tasks, or none. Returns how many.
  std::size_t try_graph(std::span<task* const> tasks, backend_listener& listener);
  /// Returns how many of the first tasks CUDA took.
  [[nodiscard]] static std::size_t patch(line& found, std::span<task* const> tasks);

  const graph_tools& tools_;
  launcher& plain_;
  lane& lane_;
  std::array<line, tuning::chain_lengths.size()> lines_;
  // For one `run`.
  index_t launches_ = 0;
  std::vector<const void*> fit_kernels_;
  std::vector<task*> admitted_;
};

}  // namespace sluice::detail::cuda
