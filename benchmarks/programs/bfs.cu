// Level-synchronous breadth-first search, with a thread for each node. The host reads a flag at each level.
#include <random>

#include "program.cuh"

namespace bench::bfs {
namespace {

constexpr int block = 256;
constexpr int unrolled_levels = 16;

using mark = std::uint8_t;
constexpr mark unseen = 0;
constexpr mark discovered = 1;
constexpr mark in_frontier = 2;
constexpr mark visited = 3;

/// Threads that discover the same node write the same values.
__global__ void expand(const int* offsets, const int* edges, mark* marks, int* distances, int nodes) {
  const int node = global_x();
  if (node >= nodes || marks[node] != in_frontier) return;
  marks[node] = visited;
  const int distance = distances[node] + 1;
  const int end = offsets[node + 1];
  for (int edge = offsets[node]; edge < end; ++edge) {
    if (const int neighbour = edges[edge]; marks[neighbour] == unseen) {
      marks[neighbour] = discovered;
      distances[neighbour] = distance;
    }
  }
}

__global__ void advance_frontier(mark* marks, int nodes, int* has_frontier) {
  const int node = global_x();
  if (node >= nodes || marks[node] != discovered) return;
  marks[node] = in_frontier;
  *has_frontier = 1;
}

void stream_loop(cudaStream_t queue, const int* offsets, const int* edges, mark* marks, int* distances, int nodes,
                 int* has_frontier, int* pinned) {
  const unsigned grid = blocks_covering(nodes, block);
  do {
    check(cudaMemsetAsync(has_frontier, 0, sizeof(int), queue));
    expand<<<grid, block, 0, queue>>>(offsets, edges, marks, distances, nodes);
    advance_frontier<<<grid, block, 0, queue>>>(marks, nodes, has_frontier);
    check(cudaMemcpyAsync(pinned, has_frontier, sizeof(int), cudaMemcpyDeviceToHost, queue));
    check(cudaStreamSynchronize(queue));
  } while (*pinned != 0);
}

void sluice_loop(const sluice::buffer<const int>& offsets, const sluice::buffer<const int>& edges,
                 const sluice::buffer<mark>& marks, const sluice::buffer<int>& distances, int nodes,
                 const sluice::scalar<int>& has_frontier) {
  const unsigned grid = blocks_covering(nodes, block);
  do {
    sluice::fill(has_frontier, 0);
    sluice::launch({grid, block}, expand, offsets, edges, marks, distances, nodes);
    sluice::launch({grid, block}, advance_frontier, marks, nodes, has_frontier);
  } while (has_frontier.get() != 0);
}

__global__ void test_and_clear(cudaGraphConditionalHandle goes_on, int* has_frontier) {
  cudaGraphSetConditional(goes_on, *has_frontier != 0 ? 1 : 0);
  *has_frontier = 0;
}

/// A WHILE node that takes `levels` levels a pass. Only the last sets `has_frontier`, which starts as 0.
graph while_graph(cudaStream_t queue, int levels, const int* offsets, const int* edges, mark* marks, int* distances,
                  int nodes, int* has_frontier, int* ignored) {
  const unsigned grid = blocks_covering(nodes, block);
  return capture_while(queue, [&](cudaGraphConditionalHandle goes_on) {
    for (int level = 1; level <= levels; ++level) {
      expand<<<grid, block, 0, queue>>>(offsets, edges, marks, distances, nodes);
      advance_frontier<<<grid, block, 0, queue>>>(marks, nodes, level == levels ? has_frontier : ignored);
    }
    test_and_clear<<<1, 1, 0, queue>>>(goes_on, has_frontier);
  });
}

/// Compressed sparse rows.
struct adjacency {
  std::vector<int> offsets{0};
  std::vector<int> edges;

  void end_node() { offsets.push_back(static_cast<int>(edges.size())); }
};

adjacency square_mesh(int side) {
  adjacency mesh;
  for (int node = 0; node < side * side; ++node) {
    if (node / side > 0) mesh.edges.push_back(node - side);
    if (node % side > 0) mesh.edges.push_back(node - 1);
    if (node % side < side - 1) mesh.edges.push_back(node + 1);
    if (node / side < side - 1) mesh.edges.push_back(node + side);
    mesh.end_node();
  }
  return mesh;
}

adjacency random_digraph(int nodes) {
  constexpr int degree = 6;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): runs repeat
  std::uniform_int_distribution any_node(0, nodes - 1);
  adjacency digraph;
  digraph.edges.reserve(static_cast<std::size_t>(nodes) * degree);
  for (int node = 0; node < nodes; ++node) {
    for (int k = 0; k < degree; ++k) digraph.edges.push_back(any_node(random));
    digraph.end_node();
  }
  return digraph;
}

/// The search starts at node 0.
host_loops set_up(workspace& memory, const adjacency& input) {
  const std::size_t count = input.offsets.size() - 1;
  const auto nodes = static_cast<int>(count);
  std::vector<mark> first_marks{in_frontier};
  first_marks.resize(count, unseen);
  std::vector<int> first_distances{0};
  first_distances.resize(count, -1);

  const std::span offsets = memory.constant(input.offsets);
  const std::span edges = memory.constant(input.edges);
  const std::span marks = memory.copy_of(first_marks);
  const std::span distances = memory.copy_of(first_distances);
  int* has_frontier = memory.zeros<int>(1).data();
  int* ignored = memory.scratch<int>(1).data();
  const std::shared_ptr<int> pinned = make_pinned_array<int>(1);

  const auto on_stream = [=](cudaStream_t queue) {
    stream_loop(queue, offsets.data(), edges.data(), marks.data(), distances.data(), nodes, has_frontier, pinned.get());
  };
  const auto with_sluice = [=](lender& lend) {
    return std::bind_front(sluice_loop, lend(offsets), lend(edges), lend(marks), lend(distances), nodes,
                           sluice::scalar<int>(lend.runtime()));
  };
  const auto as_graph = [=](int levels, cudaStream_t queue) {
    return while_graph(queue, levels, offsets.data(), edges.data(), marks.data(), distances.data(), nodes, has_frontier,
                       ignored);
  };
  return {.on_stream = on_stream,
          .with_sluice = with_sluice,
          .graphs = {std::bind_front(as_graph, 1)},
          .unrolled_graph = std::bind_front(as_graph, unrolled_levels)};
}

const registrar cases([] {
  const auto on_mesh = [](workspace& memory) { return set_up(memory, square_mesh(256)); };
  const auto at_random = [](workspace& memory) { return set_up(memory, random_digraph(4'000'000)); };
  for (const program_case& which : {program_case{.name = "bfs/mesh", .runs = 16, .set_up = on_mesh},
                                    program_case{.name = "bfs/random", .runs = 60, .set_up = at_random}}) {
    add_program(which);
    add_unrolled_graph(which);
  }
});

}  // namespace
}  // namespace bench::bfs
