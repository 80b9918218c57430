#include <set>

#include "base/interval_map.hpp"
#include "support/scheduled_tasks.hpp"

namespace sluice::detail::schedule::test {
namespace {

using namespace std::chrono_literals;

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

TEST(scheduler, tops_up_a_full_lane_before_it_runs_dry) {
  plan_checker world(1);
  teach(world);
  std::vector<const plan_checker::job*> jobs;
  while (jobs.size() < 1000) jobs.push_back(&world.submit({writes(0)}, quick));
  world.plan_all();
  const auto queued = static_cast<std::size_t>(world.launches);
  world.pass(600us, [](const task_traits& /*traits*/) { return 4us; });
  world.plan_all();
  EXPECT_FALSE(jobs[queued - 1]->has_ended);
  EXPECT_TRUE(jobs[queued]->has_started);
}

TEST(scheduler, queues_a_few_steps_that_it_has_never_timed_while_a_lane_is_idle) {
  for (const auto& [lanes, expected] : {std::pair(1, 2), std::pair(2, int{tuning::untimed_steps_on_a_lane})}) {
    plan_checker world(lanes);
    for (int i = 0; i < 100; ++i) world.submit({writes(0)}, {.code = 1});
    world.plan_all();
    EXPECT_EQ(world.launches, expected);
  }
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

TEST(lane_set, learns_the_time_of_a_step_that_was_expected_to_take_none) {
  const cost_model::key step = cost_model::key_of(quick.code, 1, false);
  const auto costs = std::make_unique<cost_model>();
  lane_set lanes(1);
  const placement place = lanes.push(0, step, 0us, 10us);
  lanes.advance(0, place.at, 42us, *costs);
  EXPECT_NEAR(static_cast<double>(costs->estimate(step).count()), 32'000, 1);
}

TEST(cost_model, goes_by_a_near_size_of_the_same_code) {
  const auto costs = std::make_unique<cost_model>();
  const auto guess = [&](std::uintptr_t code, std::int64_t work) {
    return costs->guess(cost_model::key_of(code, work, false));
  };
  costs->observe(cost_model::key_of(64, 1024, false), 10us);
  EXPECT_EQ(guess(64, 256), 10us);
  EXPECT_EQ(guess(64, 2048), 20us);
  EXPECT_EQ(guess(64, 4096), 40us);
  EXPECT_EQ(guess(64, 1 << 20), std::nullopt);
  EXPECT_EQ(guess(128, 1024), std::nullopt);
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
