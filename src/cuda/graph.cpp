#include "cuda/graph.hpp"

#include <cstring>
#include <sluice/detail/kernel.hpp>

#include "cuda/byte_kernels.hpp"
#include "runtime/traits.hpp"

namespace sluice::detail::cuda {

namespace {

using schedule::pattern;

cudaKernelNodeParams parameters_of(launch& made) {
  return {.func = const_cast<void*>(made.entry),
          .gridDim = made.grid,
          .blockDim = made.block,
          .sharedMemBytes = made.shared_bytes,
          .kernelParams = made.parameters.begin(),
          .extra = nullptr};
}

void link(const cursor& from, cudaGraphNode_t to, bool starts_early) {
  cudaGraphEdgeData edge{};
  if (starts_early && from.after.size() == 1 && from.after.front().triggers) {
    edge.type = cudaGraphDependencyTypeProgrammatic;
    edge.from_port = cudaGraphKernelNodePortProgrammatic;
  }
  for (const vertex& each : from.after) {
    check(cudaGraphAddDependencies(from.in, &each.node, &to, &edge, 1), "cudaGraphAddDependencies");
  }
}

task* sample_of(const pattern::node& next, std::span<task* const> tasks) {
  const auto found = std::ranges::find_if(next.members, [&](std::size_t i) { return tasks[i] != nullptr; });
  return found != next.members.end() ? tasks[*found] : nullptr;
}

bool is_alone(const pattern& shape, const pattern::node& next) {
  return std::ranges::count(shape.nodes(), next.depth, &pattern::node::depth) == 1;
}

// A kernel on a branch does not start early, so each of its blocks would wait for its row. A large one is patched
// instead.
bool reads_table(const pattern& shape, const pattern::node& next, const task& sample) {
  return shape.members()[next.members.front()].mergeable &&
         (next.members.size() > 1 || is_alone(shape, next) || threads_of(sample) <= tuning::mergeable_threads / 4);
}

}  // namespace

graph::graph(const workshop& tools, const lane& on, std::size_t table_bytes)
    : tools_(tools), queue_(on.handle()), capacity_(table_bytes), table_(on.device_table()) {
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
  const cudaKernelNodeParams parameters = parameters_of(made);
  cudaGraphNode_t node = nullptr;
  const auto attempt = [&] { return cudaGraphAddKernelNode(&node, place.in, nullptr, 0, &parameters); };
  const cudaError_t status = attempt();
  check(made.mend(status) ? attempt() : status, "cudaGraphAddKernelNode");
  if (made.how.id != cudaLaunchAttributeIgnore) {
    check(cudaGraphKernelNodeSetAttribute(node, made.how.id, &made.how.val), "cudaGraphKernelNodeSetAttribute");
  }
  has_cooperative_ = has_cooperative_ || made.is_cooperative();
  link(place, node, starts_early);
  return node;
}

void graph::append(cursor& place, cudaGraphNode_t node) {
  link(place, node, false);
  place.after.assign(1, {.node = node});
}

void graph::instantiate() {
  cudaGraphExec_t made = nullptr;
  check(cudaGraphInstantiate(&made, source_.get()), "cudaGraphInstantiate");
  executable_ = {made, {&tools_.gpu}};
}

void graph::patch(cudaGraphNode_t node, launch& made) const {
  const cudaKernelNodeParams parameters = parameters_of(made);
  check(cudaGraphExecKernelNodeSetParams(executable(), node, &parameters), "cudaGraphExecKernelNodeSetParams");
}

void graph::run(const char* table) const {
  if (fetch_ != nullptr) with_fetch(table, used_, [&](launch& made) { patch(fetch_, made); });
  std::optional<cooperative_turn> turn;
  if (has_cooperative_) check(turn.emplace(tools_.gpu, queue_).status(), "ordering a cooperative launch");
  check(cudaGraphLaunch(executable(), queue_), "cudaGraphLaunch");
}

section::section(graph& into, const pattern& shape, std::span<task* const> tasks, bool is_whole)
    : graph_(&into), is_whole_(is_whole), members_(tasks.size()) {
  for (const pattern::node& next : shape.nodes()) {
    const task* sample = sample_of(next, tasks);
    if (sample == nullptr) continue;
    for (const std::size_t i : next.members) members_[i].has_node = true;
    members_[next.members.front()].is_gang = sample->shape.gang > 1;
    if (!reads_table(shape, next, *sample)) continue;
    std::size_t wanted = into.reserve(next.members.size());
    for (const std::size_t i : next.members) {
      members_[i].row = into.reserve(row_bytes(*sample->code));
      members_[i].wanted = wanted++;
    }
  }
}

vertex section::add_from_table(const cursor& place, const pattern& shape, const pattern::node& next, const task& sample,
                               gate entrance) {
  const member& first = members_[next.members.front()];
  const char* rows = graph_->on_device(first.row);
  if (!is_whole_) entrance.wanted = reinterpret_cast<const bool*>(graph_->on_device(first.wanted));
  const index_t count = std::ssize(next.members);
  index_t work = 0;
  for (const std::size_t i : next.members) work = std::max(work, shape.members()[i].work);
  const index_t threads = sample.op == operation::kernel ? work : divide_up(work, bytes_per_thread);

  launch made;
  made.entry = code_of(sample).table_entry;
  const auto facts = graph_->tools().shaper.facts_of(made.entry);
  // Half a wave leaves room for the next kernel to start early, which pays while there is little more than one.
  const index_t wanted = divide_up(threads, block_threads);
  const index_t room = count * wanted <= 2 * facts.resident_blocks ? facts.resident_blocks / 2 : facts.resident_blocks;
  const index_t blocks = std::clamp<index_t>(room / count, 1, wanted);
  made.grid = dim3(static_cast<unsigned>(blocks), static_cast<unsigned>(count));
  made.block = block_threads;
  made.parameters.push_back(static_cast<void*>(&rows));
  made.parameters.push_back(&entrance);
  // Blocks that start early take the room of those that run beside them on other branches.

  const bool pays = count * threads <= (is_alone(shape, next) ? tuning::mergeable_threads : tuning::shareable_items);
  return {.node = graph_->add(place, made, facts.is_for_hopper && pays), .triggers = facts.is_for_hopper};
}

void section::add(cursor& place, const pattern& shape, std::span<task* const> tasks, loop_control* loop, int turn) {
  std::vector<vertex> made;
  std::vector<vertex> last;
  std::optional<vertex> cooperative;
  for (const pattern::node& next : shape.nodes()) {
    cursor from{.in = place.in, .after = next.follows.empty() ? place.after : std::vector<vertex>()};
    for (const std::size_t before : next.follows) from.after.push_back(made[before]);
    gate entrance{.loop = loop, .turn = made.empty() ? turn : gate::follower};
    task* sample = sample_of(next, tasks);
    if (sample == nullptr) {
      check(cudaGraphAddEmptyNode(&made.emplace_back().node, place.in, nullptr, 0), "cudaGraphAddEmptyNode");
      link(from, made.back().node, false);
    } else if (members_[next.members.front()].row != nowhere) {
      made.push_back(add_from_table(from, shape, next, *sample, entrance));
    } else {
      launch alone = graph_->tools().shaper.alone(*sample, entrance);
      if (alone.is_cooperative() && cooperative &&
          std::ranges::find(from.after, cooperative->node, &vertex::node) == from.after.end()) {
        from.after.push_back(*cooperative);
      }
      made.push_back({.node = graph_->add(from, alone)});
      if (alone.is_cooperative()) cooperative = made.back();
      patched_.push_back({.member = next.members.front(), .node = made.back().node, .entrance = entrance});
    }
    if (next.is_last) last.push_back(made.back());
  }
  place.after = std::move(last);
}

// CUDA does not say what becomes of a disabled node's cluster or cooperative launch, so a replay leaves none out.
bool section::covers(std::span<task* const> tasks) const {
  return std::ranges::equal(members_, tasks, [](const member& kept, const task* given) {
    return given != nullptr ? kept.has_node : !kept.is_gang;
  });
}

bool section::is_covered_by(std::span<task* const> tasks) const {
  return std::ranges::equal(members_, tasks,
                            [](const member& kept, const task* given) { return !kept.has_node || given != nullptr; });
}

void section::load(std::span<task* const> tasks, char* table) {
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (members_[i].row == nowhere) continue;
    table[members_[i].wanted] = tasks[i] != nullptr ? 1 : 0;
    if (tasks[i] != nullptr) std::memcpy(table + members_[i].row, tasks[i]->arguments, tasks[i]->code->argument_bytes);
  }
  for (patched& each : patched_) {
    task* next = tasks[each.member];
    if (each.is_enabled != (next != nullptr)) {
      check(cudaGraphNodeSetEnabled(graph_->executable(), each.node, next != nullptr ? 1 : 0),
            "cudaGraphNodeSetEnabled");
      each.is_enabled = next != nullptr;
    }
    if (next == nullptr) continue;
    launch made = graph_->tools().shaper.alone(*next, each.entrance);
    graph_->patch(each.node, made);
  }
}

}  // namespace sluice::detail::cuda
