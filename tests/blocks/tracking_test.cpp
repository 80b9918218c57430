// The geometry of boxes, and the edges between tasks on them.
#include <gtest/gtest.h>

#include <bit>
#include <bitset>

#include "blocks/samples.hpp"
#include "schedule/history.hpp"

namespace sluice::test {
namespace {

using detail::byte_box;
using detail::byte_range;
using detail::schedule::hazard;
using detail::schedule::task_id;

using byte_set = std::bitset<sample_elements>;

byte_set set_of(const sample_box& box) {
  byte_set made;
  for (const index_t each : box.elements()) made.set(static_cast<std::size_t>(each));
  return made;
}

TEST(byte_box, agrees_with_a_count_of_its_bytes) {
  for (unsigned seed = 0; seed < 20'000; ++seed) {
    std::mt19937 random(seed);
    const sample_box a = random_box(random);
    const sample_box b = random_box(random);
    const byte_set shared = set_of(a) & set_of(b);
    ASSERT_EQ(a.bytes().overlaps(b.bytes()), shared.any()) << seed;
    ASSERT_EQ(a.bytes().contains(b.bytes()), shared == set_of(b)) << seed;
    ASSERT_EQ(a.bytes().bytes_shared_with(b.bytes()), shared.count()) << seed;
    std::vector<index_t> visited;
    a.bytes().visit_runs([&](byte_range run) {
      for (index_t at = run.begin; at < run.end; ++at) visited.push_back(at);
    });
    ASSERT_EQ(visited, a.elements()) << seed;
  }
}

struct tracked {
  detail::schedule::task_graph graph;
  detail::schedule::history memory;
  std::size_t edges = 0;

  explicit tracked(index_t bytes) : memory(bytes) {}

  task_id add(const byte_box& box, hazard kind) {
    const task_id added = graph.add({}, &graph);
    box.is_range() ? memory.access(graph, added, box.hull(), kind) : memory.access(graph, added, box, kind);
    edges += graph[added].predecessors.size();
    for (const task_id join : graph.new_joins()) edges += graph[join].predecessors.size();
    graph.seal(added);
    return added;
  }
};

TEST(box_history, orders_just_the_tasks_that_conflict) {
  constexpr std::size_t tasks = 120;
  struct earlier_task {
    task_id id;
    byte_set bytes;
    hazard kind;
    std::bitset<tasks> follows;
  };
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::vector<sample_box> boxes;
    while (boxes.size() < 4 + seed % 60) boxes.push_back(random_box(random, 1 + seed % 9));
    tracked all(sample_elements);
    std::vector<earlier_task> earlier;
    std::size_t ended = 0;
    while (earlier.size() < tasks) {
      const sample_box& box = boxes[random() % boxes.size()];
      const hazard kind = below(random, 2 + seed % 4) == 0 ? hazard::write : hazard::read;
      earlier_task next{.id = all.add(box.bytes(), kind), .bytes = set_of(box), .kind = kind, .follows = {}};
      const std::vector<task_id> ancestry = all.graph.ancestry(next.id);
      for (std::size_t i = ended; i < earlier.size(); ++i) {
        if ((earlier[i].bytes & next.bytes).none() || (kind == hazard::read && earlier[i].kind == kind)) continue;
        next.follows |= earlier[i].follows;
        next.follows.set(i);
      }
      for (std::size_t i = ended; i < earlier.size(); ++i) {
        ASSERT_EQ(std::ranges::count(ancestry, earlier[i].id) == 1, next.follows[i])
            << "seed " << seed << ", task " << earlier.size() << " after " << i;
      }
      earlier.push_back(next);
      if (seed % 2 == 0 && below(random, 2) == 0) {
        all.graph.queued(earlier[ended].id, {.lane = 0, .at = ended + 1});
        all.graph.finish(earlier[ended++].id);
      }
    }
  }
}

constexpr index_t tile_side = index_t{1} << 20;

byte_box tiles(index_t across, range rows, range cols) {
  const range down{rows.first * tile_side, rows.last * tile_side};
  const range along{cols.first * tile_side, cols.last * tile_side};
  return sample_box{.shape = {across * tile_side, across * tile_side}, .ranges = {down, along}}.bytes();
}

// With a million rows to a tile, work for each row would not end in time.
TEST(box_history, keeps_edges_within_the_logarithm_for_tiles_panels_and_the_whole) {
  constexpr index_t across = 60;
  tracked all(across * tile_side * across * tile_side);
  std::size_t tasks = 0;
  for (int round = 0; round < 2; ++round) {
    for (index_t k = 0; k < across * across; ++k, ++tasks) {
      all.add(tiles(across, {k / across, k / across + 1}, {k % across, k % across + 1}), hazard::write);
    }
    for (index_t k = 0; k < across * across; ++k, ++tasks) {
      all.add(tiles(across, {0, across}, k % 2 == 0 ? range{0, across} : range{k % across, k % across + 1}),
              hazard::read);
    }
  }
  EXPECT_LE(all.edges, std::bit_width(tasks) * tasks);
}

}  // namespace
}  // namespace sluice::test
