#include <set>

#include "runtime/interval_map.hpp"
#include "support/plan_checker.hpp"

namespace sluice::detail::schedule::test {
namespace {

using namespace std::chrono_literals;

touch reads(int memory, byte_range bytes = {.begin = 0, .end = 100}) {
  return {.memory = memory, .bytes = bytes, .kind = hazard::read};
}
touch writes(int memory, byte_range bytes = {.begin = 0, .end = 100}) {
  return {.memory = memory, .bytes = bytes, .kind = hazard::write};
}

constexpr task_traits quick{.code = 7};
constexpr task_traits slow{.code = 8};

/// Lets the scheduler learn how long the two kinds take.
void teach(plan_checker& world) {
  world.submit({writes(99)}, quick);
  world.drain(4us);
  world.submit({writes(99)}, slow);
  world.drain(10ms);
  world.launches = 0;
}

TEST(scheduler, keeps_a_chain_on_one_lane_with_no_wait) {
  plan_checker world(4);
  teach(world);
  std::set<lane_index> used;
  for (int i = 0; i < 100; ++i) {
    const auto& next = world.submit({writes(0)}, quick);
    world.plan_all();
    used.insert(next.lane);
  }
  EXPECT_EQ(used, std::set<lane_index>{0});
  EXPECT_EQ(world.waits, 0);
}

TEST(scheduler, lets_two_readers_of_one_buffer_overlap) {
  plan_checker world(4);
  teach(world);
  world.submit({writes(0)}, quick);
  const auto& first = world.submit({reads(0), writes(1)}, slow);
  const auto& second = world.submit({reads(0), writes(2)}, slow);
  const auto& join = world.submit({writes(0), reads(1), reads(2)}, quick);
  world.plan_all();
  EXPECT_NE(first.lane, second.lane);
  EXPECT_TRUE(second.has_started);
  world.drain();
  EXPECT_TRUE(join.has_ended);
  EXPECT_LE(world.waits, 2);
}

TEST(scheduler, merges_one_tasks_accesses) {
  plan_checker world(2);
  const auto& both = world.submit({reads(0), writes(0, {.begin = 10, .end = 20}), reads(0), writes(0)});
  world.drain();
  EXPECT_TRUE(both.has_ended);
}

TEST(scheduler, gives_like_small_tasks_one_launch_at_each_depth) {
  plan_checker world(8);
  for (int job = 0; job < 500; ++job) {
    for (const std::uintptr_t code : {1U, 2U, 2U})
      world.submit({writes(job)}, {.code = code, .work = 10, .shareable = true});
  }
  world.drain();
  EXPECT_EQ(world.launches, 3);
}

TEST(scheduler, shares_no_launch_with_a_task_that_waits_for_a_long_one) {
  plan_checker world(8);
  teach(world);
  const auto& blocker = world.submit({writes(0)}, slow);
  world.plan_all();
  const auto& behind = world.submit({writes(0)}, {.code = 1, .shareable = true});
  const auto& innocent = world.submit({writes(1)}, {.code = 1, .shareable = true});
  world.plan_all();
  EXPECT_EQ(behind.lane, blocker.lane);
  EXPECT_NE(innocent.lane, blocker.lane);
  EXPECT_EQ(world.waits, 0);
}

TEST(scheduler, queues_about_a_millisecond_on_a_lane) {
  plan_checker world(1);
  teach(world);
  for (int i = 0; i < 1000; ++i) world.submit({writes(0)}, quick);
  world.plan_all();
  EXPECT_EQ(world.launches, 1ms / 4us);
}

TEST(scheduler, lets_a_small_job_through_a_flood) {
  for (const int chains : {2, 1000}) {
    plan_checker world(2);
    teach(world);
    for (int i = 0; i < 1000; ++i) world.submit({writes(i % chains)}, slow);
    const auto turn = [&] {
      world.plan_all();
      world.now += 10ms;
      for (const lane_index lane : {0, 1}) world.advance(lane);
    };
    for (int i = 0; i < 30; ++i) turn();
    const auto& small = world.submit({writes(5000)}, {.code = quick.code, .source = 1, .shareable = true});
    for (int i = 0; i < 4; ++i) turn();
    EXPECT_TRUE(small.has_ended) << chains;
  }
}

// Taking turns task by task, the quick ones would outlast the flood, which takes 1,000 ms.
TEST(scheduler, lets_many_quick_tasks_through_a_flood_of_slow_ones) {
  const auto cost = [](const task_traits& traits) { return traits.code == slow.code ? duration(10ms) : 4us; };
  for (const bool is_shareable : {false, true}) {
    for (const int chains : {1, 1000}) {
      plan_checker world(2);
      teach(world);
      for (int i = 0; i < 200; ++i) world.submit({writes(i)}, slow);
      const task_traits traits{.code = quick.code, .source = 1, .shareable = is_shareable};
      for (int i = 1; i < 1000; ++i) world.submit({writes(1000 + i % chains)}, traits);
      const auto& last = world.submit({writes(1000)}, traits);
      const duration start = world.now;
      for (; !last.has_ended; world.pass(100us, cost)) world.plan_all();
      EXPECT_LT((world.now - start) / 1ms, 200) << chains << " chains, shareable: " << is_shareable;
    }
  }
}

TEST(scheduler, holds_nothing_behind_a_host_task_but_its_successors) {
  plan_checker world(1);
  world.submit({writes(0)}, {.where = executor::host});
  const auto& successor = world.submit({reads(0)});
  const auto& unrelated = world.submit({reads(1)});
  world.plan_all();
  EXPECT_FALSE(successor.has_started);
  EXPECT_TRUE(unrelated.has_started);
}

TEST(scheduler, forgets_slices_whose_tasks_have_ended) {
  plan_checker world(2);
  for (std::int64_t i = 0; i < 4000; ++i) {
    world.submit({writes(0, {.begin = 2 * i, .end = 2 * i + 1})});
    if (i % 10 == 0) world.drain();
  }
  EXPECT_LT(world.memory(0).size(), 100);
}

int below(std::minstd_rand& random, int limit) {
  return static_cast<int>(random() / 16 % static_cast<unsigned>(limit));
}

void submit_at_random(plan_checker& world, std::minstd_rand& random) {
  const auto pick = [&](int limit) { return below(random, limit); };
  const int kind = pick(10);
  const executor where = kind == 0 ? executor::host : (kind == 1 ? executor::stream : executor::device);
  std::vector<touch> touches;
  for (int n = pick(4); n > 0; --n) {
    const int begin = pick(12);
    touches.push_back({.memory = pick(4),
                       .bytes = {.begin = begin, .end = begin + pick(6)},
                       .kind = static_cast<hazard>(pick(where == executor::host ? 3 : 2))});
  }
  world.submit(touches, {.code = static_cast<std::uintptr_t>(kind),
                         .work = pick(100),
                         .source = static_cast<std::uint32_t>(pick(3)),
                         .where = where,
                         .shareable = kind > 6});
}

TEST(scheduler, orders_every_conflicting_pair_of_a_random_program) {
  for (std::uint32_t seed = 1; seed <= 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::minstd_rand random(seed);
    const int lanes = 1 + below(random, 6);
    plan_checker world(lanes, seed % 2 == 0 ? std::optional(seed) : std::nullopt);
    for (int i = 0; i < 200; ++i) {
      submit_at_random(world, random);
      if (below(random, 4) == 0) world.plan_all();
      world.now += below(random, 20) == 0 ? 300us : 1us;
      if (below(random, 3) == 0) world.advance(below(random, lanes));
      if (!world.calls.empty() && below(random, 3) == 0) world.end_call(*world.calls.front());
    }
    world.drain();
  }
}

TEST(scheduler, orders_many_readers_of_a_whole_between_many_writers_of_slices) {
  constexpr std::int64_t slices = 100;
  for (std::uint32_t seed = 1; seed <= 20 && !HasFailure(); ++seed) {
    std::minstd_rand random(seed);
    plan_checker world(3, seed);
    const auto slice = [](std::int64_t at) { return writes(0, {.begin = at, .end = at + 1}); };
    for (int round = 0; round < 5; ++round) {
      for (std::int64_t at = 0; at < slices; ++at) world.submit({slice(at)});
      for (int i = 0; i < 40; ++i) {
        const std::array all{reads(0), reads(0), reads(0, {.begin = 10, .end = 90}), slice(i)};
        std::vector<touch> touches{all.at(random() % 16 == 0 ? 3 : 0)};
        while (random() % 8 == 0) touches.push_back(all.at(random() % all.size()));
        world.submit(touches);
        if (seed % 2 == 0 && i % 8 == 0) world.plan_all();
        world.advance(static_cast<lane_index>(random() % 3));
      }
    }
    world.drain();
  }
}

task_traits replayable(std::uintptr_t code) { return {.code = code, .work = 1, .mergeable = true, .weight = 1}; }

TEST(replay, cuts_a_loop_into_few_shapes_whatever_its_period) {
  std::minstd_rand random(1);
  for (int trial = 0; trial < 5; ++trial) {
    for (const std::uintptr_t period : {1U, 2U, 7U, 19U, 59U, 100U, 170U}) {
      std::vector<std::uintptr_t> codes(period);
      for (std::uintptr_t& each : codes) each = 16 * random();
      plan_checker world(4);
      for (std::uintptr_t i = 0; i < 4000; ++i) world.submit({writes(0)}, replayable(codes[i % period]));
      world.drain(1us);
      EXPECT_GT(world.replayed, 3000) << period;
      EXPECT_LE(world.shapes.size(), 4) << period;
    }
  }
}

// A kernel's address differs from run to run, and sizes often differ only in high bits.
TEST(replay, cuts_after_the_rare_task_wherever_its_kernel_lies) {
  std::minstd_rand random(1);
  for (int trial = 0; trial < 60; ++trial) {
    task_traits branch = replayable(0x5555'0000'0000U + 16 * random());
    branch.work = std::int64_t{1} << (10 + trial % 12);
    task_traits join = branch;
    join.work *= 3;
    plan_checker world(4);
    for (int i = 1; i <= 19 * 100; ++i) world.submit({writes(0)}, i % 19 == 0 ? join : branch);
    world.drain(1us);
    ASSERT_EQ(world.shapes.size(), 1) << "code " << branch.code << ", work " << branch.work;
  }
}

TEST(replay, merges_like_branches_and_leaves_others_side_by_side) {
  std::vector<member_shape> members;
  for (const std::uintptr_t code : {1U, 1U, 2U}) members.push_back(member_shape::of(replayable(code)));
  for (const std::size_t reach : {3U, 4U}) {
    member_shape& join = members.emplace_back(member_shape::of(replayable(3)));
    for (std::size_t distance = 1; distance <= reach; ++distance) join.follows.add(distance);
  }
  const pattern shape(members);
  using indices = std::vector<pattern::index>;
  ASSERT_EQ(shape.nodes().size(), 4);
  EXPECT_EQ(shape.nodes()[0].members, (indices{0, 1}));
  EXPECT_EQ(shape.nodes()[1].follows, indices{});
  EXPECT_EQ(shape.nodes()[2].follows, (indices{1, 0}));
  EXPECT_EQ(shape.nodes()[3].follows, indices{2});
}

TEST(replay, is_not_built_for_a_short_loop_or_from_long_steps) {
  plan_checker world(4);
  for (int i = 0; i < 400; ++i) world.submit({writes(0)}, replayable(1));
  world.drain();
  for (int i = 0; i < 1000; ++i) world.submit({writes(0)}, replayable(2));
  for (bool moved = true; moved;) {
    world.plan_all();
    world.now += 10ms;
    moved = false;
    for (const lane_index lane : {0, 1, 2, 3}) moved = world.advance(lane) || moved;
  }
  EXPECT_EQ(world.replayed, 0);
}

TEST(replay, holds_no_task_behind_a_host_task_that_it_does_not_need) {
  plan_checker world(4, 1);
  world.submit({writes(0)}, {.where = executor::host});
  const plan_checker::job* last = nullptr;
  for (int i = 0; i < 500; ++i) {
    world.submit({writes(0)}, replayable(1));
    last = &world.submit({writes(1)}, replayable(2));
  }
  for (int turn = 0; turn < 2000; ++turn) {
    world.plan_all();
    world.now += 1us;
    for (const lane_index lane : {0, 1, 2, 3}) world.advance(lane);
  }
  EXPECT_TRUE(last->has_ended);
  world.drain();
}

TEST(replay, orders_every_conflicting_pair_of_a_random_loop) {
  int replayed = 0;
  for (std::uint32_t seed = 1; seed <= 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::minstd_rand random(seed);
    const int lanes = 1 + below(random, 4);
    plan_checker world(lanes, seed % 4 != 0 ? std::optional(seed) : std::nullopt);
    const int period = 1 + below(random, 30);
    const int rarely = 1 + below(random, 60);
    std::minstd_rand body = random;
    for (int i = 0; i < 900; ++i) {
      if (i % period == 0) body.seed(seed);
      const auto range = [&] { return byte_range{.begin = below(body, 4), .end = 4 + below(body, 3)}; };
      task_traits traits = replayable(1 + static_cast<std::uintptr_t>(below(body, 3)));
      traits.source = 9;
      traits.shareable = traits.code == 1;
      world.submit({reads(below(body, 6), range()), writes(below(body, 6), range())}, traits);
      if (below(random, 4 * rarely) == 0) submit_at_random(world, random);
      if (below(random, rarely) != 0) continue;
      world.plan_all();
      world.now += 1us;
      world.advance(below(random, lanes));
      if (!world.calls.empty()) world.end_call(*world.calls.front());
    }
    world.drain();
    replayed += world.replayed;
  }
  EXPECT_GT(replayed, 5000);
}

TEST(history, keeps_edges_linear_where_slices_are_written_and_the_whole_is_read) {
  constexpr std::int64_t count = 500;
  task_graph graph;
  history memory;
  std::size_t edges = 0;
  for (const hazard kind : {hazard::write, hazard::read, hazard::write}) {
    for (std::int64_t i = 0; i < count; ++i) {
      const task_id next = graph.add({}, &graph);
      memory.access(graph, next, kind == hazard::read ? byte_range{.end = count} : byte_range{.begin = i, .end = i + 1},
                    kind);
      edges += graph[next].predecessors.size();
    }
  }
  EXPECT_LE(edges, 6 * count);
}

TEST(recent_table, keeps_the_newest_four_of_a_place) {
  recent_table<int, 8> table;
  const auto held = [&] {
    std::vector<int> values;
    for (std::uint64_t hash = 0; hash <= 10; hash += 2) values.push_back(table.find(hash).value_or(-1));
    return values;
  };
  for (const int each : {0, 2, 4, 6}) EXPECT_EQ(table.store(static_cast<std::uint64_t>(each), each), std::nullopt);
  EXPECT_EQ(table.store(0, 7), 0);
  table.store(8, 8);
  EXPECT_EQ(held(), (std::vector{7, -1, 4, 6, 8, -1}));
  table.forget(6);
  table.store(10, 10);
  EXPECT_EQ(held(), (std::vector{7, -1, 4, -1, 8, 10}));
}

TEST(interval_map, agrees_with_an_array) {
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): tests repeat
  interval_map<int> runs;
  std::array<int, 40> plain{};
  for (int i = 0; i < 20'000; ++i) {
    const auto one = static_cast<std::int64_t>(random() % 41);
    const auto other = static_cast<std::int64_t>(random() % 41);
    const byte_range bytes{.begin = std::min(one, other), .end = std::max(one, other)};
    if (const auto value = static_cast<int>(random() % 4); value < 3) {
      runs.assign(bytes, value);
      std::fill(plain.begin() + bytes.begin, plain.begin() + bytes.end, value);
    }
    std::vector<int> seen;
    runs.visit(bytes, [&](byte_range part, int value) {
      ASSERT_TRUE(seen.empty() || seen.back() != value);
      seen.insert(seen.end(), static_cast<std::size_t>(part.end - part.begin), value);
    });
    ASSERT_EQ(seen, std::vector(plain.begin() + bytes.begin, plain.begin() + bytes.end));
  }
}

}  // namespace
}  // namespace sluice::detail::schedule::test
