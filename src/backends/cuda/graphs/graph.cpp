#include "backends/cuda/graphs/graph.hpp"

#include <sluice/detail/kernel.hpp>

#include "backends/cuda/byte_kernels.hpp"
#include "backends/cuda/toolkit.hpp"

namespace sluice::detail::cuda {

namespace {

void link(const cursor& from, cudaGraphNode_t to, bool starts_early) {
  cudaGraphEdgeData edge{};
  if (starts_early && from.after.size() == 1 && from.after.front().triggers) {
    edge.type = cudaGraphDependencyTypeProgrammatic;
    edge.from_port = cudaGraphKernelNodePortProgrammatic;
  }
  for (const vertex& each : from.after) {
    check(toolkit::add_dependencies(from.in, &each.node, &to, &edge, 1), "cudaGraphAddDependencies");
  }
}

}  // namespace

graph::graph(const graph_tools& tools, const lane& on, std::size_t table_bytes)
    : tools_(tools),
      queue_(on.handle()),
      recorded_(on.recorded()),
      capacity_(table_bytes),
      table_(on.device_table()),
      counters_(on.counters()) {
  if (table_bytes > lane::device_table_bytes) throw error("a graph's table is too large");
  cudaGraph_t made = nullptr;
  check(cudaGraphCreate(&made, 0), "cudaGraphCreate");
  source_ = {made, {&tools.gpu}};
}

template <std::invocable<launch&> Use>
void graph::with_fetch(const char* table, std::size_t bytes, const Use& use) const {
  copy_arguments copy{.to = table_, .from = table, .bytes = static_cast<index_t>(bytes)};
  gate open;
  launch made;
  made.entry = copy_kernel().entry;
  made.grid = static_cast<unsigned>(divide_up(static_cast<index_t>(capacity_), bytes_per_thread * block_threads));
  made.block = block_threads;
  made.parameters.push_back(&copy);
  made.parameters.push_back(&open);
  use(made);
}

cursor graph::start() {
  cursor place{.in = source_.get(), .after = {}};
  if (capacity_ == 0) return place;
  with_fetch(nullptr, 0, [&](launch& made) { fetch_ = add(place, made); });
  place.after.push_back({.node = fetch_});
  return place;
}

std::size_t graph::reserve(std::size_t bytes) {
  const std::size_t offset = used_;
  used_ += table_words(bytes) * sizeof(table_word);
  if (used_ > capacity_) throw error("a graph's table is too small");
  return offset;
}

cudaGraphNode_t graph::add(const cursor& place, launch& made, bool starts_early) {
  cudaGraphNode_t node = nullptr;
  check(device_function(made.entry).add_node(node, place.in, made), "cuGraphAddKernelNode");
  if (made.how.id != cudaLaunchAttributeIgnore) {
    check(cudaGraphKernelNodeSetAttribute(node, made.how.id, &made.how.val), "cudaGraphKernelNodeSetAttribute");
  }
  has_cooperative_ = has_cooperative_ || made.is_cooperative();
  link(place, node, starts_early);
  return node;
}

cudaGraphNode_t graph::add_empty(const cursor& place) {
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddEmptyNode(&node, place.in, nullptr, 0), "cudaGraphAddEmptyNode");
  link(place, node, false);
  return node;
}

cudaGraphNode_t graph::add_child(const cursor& place, cudaGraph_t child) {
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddChildGraphNode(&node, place.in, nullptr, 0, child), "cudaGraphAddChildGraphNode");
  link(place, node, false);
  return node;
}

void graph::append(cursor& place, cudaGraphNode_t node) {
  link(place, node, false);
  place.after.assign(1, {.node = node});
}

cudaGraphDeviceNode_t graph::make_switchable(cudaGraphNode_t node) {
  constexpr cudaLaunchAttributeID attribute = cudaLaunchAttributeDeviceUpdatableKernelNode;
  cudaLaunchAttributeValue value{};
  value.deviceUpdatableKernelNode.deviceUpdatable = 1;
  check(cudaGraphKernelNodeSetAttribute(node, attribute, &value), "cudaGraphKernelNodeSetAttribute");
  check(cudaGraphKernelNodeGetAttribute(node, attribute, &value), "cudaGraphKernelNodeGetAttribute");
  has_switches_ = true;
  return value.deviceUpdatableKernelNode.devNode;
}

void graph::instantiate() {
  cudaGraphExec_t made = nullptr;
  check(cudaGraphInstantiate(&made, source_.get()), "cudaGraphInstantiate");
  executable_ = {made, {&tools_.gpu}};
}

void graph::patch(cudaGraphNode_t node, launch& made) const {
  check(device_function(made.entry).patch_node(executable(), node, made), "cuGraphExecKernelNodeSetParams");
}

void graph::run(const char* table) const {
  if (fetch_ != nullptr) with_fetch(table, used_, [&](launch& made) { patch(fetch_, made); });
  if (has_switches_)
    check(cudaGraphUpload(executable(), queue_), "cudaGraphUpload");  // CUDA asks for it after any patch
  std::optional<cooperative_turn> turn;
  if (has_cooperative_) check(turn.emplace(tools_.gpu, queue_).status(), "ordering a cooperative launch");
  check(cudaGraphLaunch(executable(), queue_), "cudaGraphLaunch");
}

bool graph::try_run(const char* table) const {
  try {
    run(table);
    return true;
  } catch (const error&) {
    return false;
  }
}

}  // namespace sluice::detail::cuda
