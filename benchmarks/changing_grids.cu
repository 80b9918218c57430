// Launches that each have another grid than the last, dealt to independent chains. An iteration is one launch.
#include <array>
#include <numeric>

#include "counters.cuh"

namespace bench::changing_grids {
namespace {

constexpr std::size_t graph_nodes = 128;
constexpr int launches = 8192;
constexpr int runs = 8;
constexpr int block = 64;

/// From all of the counters down to half, in strides of over a block.
constexpr int items_of(std::size_t launch) {
  return counter_items - static_cast<int>(launch * (block + 3) % (counter_items / 2));
}

constexpr unsigned grid_of(std::size_t launch) { return blocks_covering(items_of(launch), block); }

/// A counter goes up once for each launch of its chain that reaches it.
std::vector<int> expected_counts(std::size_t chain, std::size_t chains, int runs_made) {
  std::vector<int> counts(counter_items);
  for (std::size_t k = chain; k < launches; k += chains) counts[static_cast<std::size_t>(items_of(k) - 1)] += runs_made;
  std::partial_sum(counts.rbegin(), counts.rend(), counts.rbegin());
  return counts;
}

void time_chains(benchmark::State& state, std::size_t chains, const std::function<void()>& run,
                 const std::function<std::vector<int>(std::size_t chain)>& fetch) {
  int runs_made = 0;
  time_runs(state, launches, [&] {
    ++runs_made;
    return seconds_for(run);
  });
  for (std::size_t chain = 0; chain < chains; ++chain) {
    require(fetch(chain) == expected_counts(chain, chains, runs_made), "the counts of a chain");
  }
}

class chains_by_hand {
 public:
  explicit chains_by_hand(std::size_t chains) : counters_(chains) {
    for (device_array<int>& each : counters_) each = zeroed_counters();
  }

  [[nodiscard]] int* counters_of(std::size_t launch) const { return counters_[launch % counters_.size()].get(); }

  /// Calls `use` with the parameters of a launch as a graph's node.
  template <std::invocable<const cudaKernelNodeParams*> Use>
  void with_node_parameters(std::size_t launch, const Use& use) const {
    int* counters = counters_of(launch);
    int items = items_of(launch);
    std::array<void*, 2> arguments{static_cast<void*>(&counters), &items};
    cudaKernelNodeParams parameters{};
    parameters.func = reinterpret_cast<void*>(tally<int>);
    parameters.gridDim = grid_of(launch);
    parameters.blockDim = block;
    parameters.kernelParams = arguments.data();
    use(&parameters);
  }

  void time(benchmark::State& state, const std::function<void()>& run) const {
    time_chains(state, counters_.size(), run,
                [&](std::size_t chain) { return download(counters_[chain].get(), counter_items); });
  }

 private:
  std::vector<device_array<int>> counters_;
};

void on_stream(benchmark::State& state, std::size_t chains) {
  const chains_by_hand work(chains);
  const stream queue = make_stream();
  work.time(state, [&] {
    for (std::size_t k = 0; k < launches; ++k) {
      tally<<<grid_of(k), block, 0, queue.get()>>>(work.counters_of(k), items_of(k));
    }
    synchronize(queue.get());
  });
}

// One graph, with a branch for each chain. All of its nodes are patched while its previous launch runs.
void as_patched_graph(benchmark::State& state, std::size_t chains) {
  const chains_by_hand work(chains);
  const stream queue = make_stream();
  cudaGraph_t made = nullptr;
  check(cudaGraphCreate(&made, 0));
  const graph source(made);
  std::array<cudaGraphNode_t, graph_nodes> nodes{};
  for (std::size_t k = 0; k < graph_nodes; ++k) {
    const cudaGraphNode_t* before = k < chains ? nullptr : &nodes[k - chains];
    work.with_node_parameters(k, [&](const cudaKernelNodeParams* parameters) {
      check(cudaGraphAddKernelNode(&nodes[k], source.get(), before, before == nullptr ? 0 : 1, parameters));
    });
  }
  const executable patched = instantiate(source);
  work.time(state, [&] {
    for (std::size_t k = 0; k < launches; ++k) {
      work.with_node_parameters(k, [&](const cudaKernelNodeParams* parameters) {
        check(cudaGraphExecKernelNodeSetParams(patched.get(), nodes[k % graph_nodes], parameters));
      });
      if ((k + 1) % graph_nodes == 0) check(cudaGraphLaunch(patched.get(), queue.get()));
    }
    synchronize(queue.get());
  });
}

void with_sluice(benchmark::State& state, std::size_t chains) {
  const sluice::runtime rt;
  std::vector<sluice::buffer<int>> counters;
  while (counters.size() < chains) counters.emplace_back(rt, counter_items);
  const auto run = [&] {
    for (std::size_t k = 0; k < launches; ++k) {
      sluice::launch({grid_of(k), block}, tally<int>, counters[k % chains], items_of(k));
    }
    rt.wait();
  };
  time_chains(state, chains, run, [&](std::size_t chain) { return counters[chain].to_vector(); });
  count_replays(state, rt);
}

void add_variant(std::size_t chains, const char* variant, void (*way)(benchmark::State&, std::size_t)) {
  add_runs("changing_grids/" + std::to_string(chains) + "/" + variant, runs, launches,
           [=](benchmark::State& state) { way(state, chains); });
}

const registrar cases([] {
  for (const std::size_t chains : {1U, 8U, 32U}) {
    add_variant(chains, "stream", on_stream);
    add_variant(chains, "patched", as_patched_graph);
    add_variant(chains, "sluice", with_sluice);
  }
});

}  // namespace
}  // namespace bench::changing_grids
