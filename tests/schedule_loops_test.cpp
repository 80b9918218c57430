// What the scheduler makes of loops, by a clock that the tests move.
#include "support/scheduled_tasks.hpp"

namespace sluice::detail::schedule::test {
namespace {

using namespace std::chrono_literals;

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

/// Submits a chain to a device that keeps up, and returns its last task.
const plan_checker::job& submit_kept_up_with(plan_checker& world, int tasks) {
  const plan_checker::job* last = nullptr;
  for (int i = 1; i <= tasks; ++i) {
    last = &world.submit({writes(0)}, replayable(1));
    if (i % 10 != 0) continue;
    world.plan_all();
    world.pass(2us, [](const task_traits& /*traits*/) { return 10ns; });
  }
  return *last;
}

TEST(replay, has_whole_windows_although_the_device_keeps_up) {
  plan_checker world(2);
  submit_kept_up_with(world, 2400);
  const int before = world.replayed;
  submit_kept_up_with(world, 1200);
  EXPECT_EQ(world.replayed - before, 1200);
}

TEST(replay, holds_a_long_loops_tasks_only_briefly_and_only_on_its_pattern) {
  for (const int ending : {0, 1, 2, 3}) {
    plan_checker world(2);
    const plan_checker::job& last = submit_kept_up_with(world, 1210);
    ASSERT_FALSE(last.has_started);
    ASSERT_LE(world.deadline(), world.now + tuning::longest_hold_in_a_loop);
    if (ending == 0) world.now += tuning::longest_hold_in_a_loop;
    if (ending == 1) world.submit({writes(1)}, replayable(7));
    if (ending == 2) world.submit({writes(1)}, {.where = executor::host});
    if (ending == 3) world.note_wait(0);
    world.plan_all();
    EXPECT_TRUE(last.has_started) << ending;
    EXPECT_EQ(world.deadline(), std::nullopt);
  }
}

// A host that feeds eight lanes in turn makes each step look eight times as long.
TEST(replay, is_not_put_off_by_steps_that_were_timed_side_by_side) {
  plan_checker world(8);
  for (int i = 0; i < 3000; ++i) world.submit({writes(i % 8)}, {.code = 1, .work = 1, .weight = 1});
  for (int turn = 0; turn < 20; ++turn) {
    world.plan_all();
    world.pass(1ms, [](const task_traits& /*traits*/) { return 1us; });
  }
  EXPECT_GT(world.replayed, 1000);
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

TEST(replay, cuts_where_branches_of_one_kernel_meet_whatever_their_sizes) {
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): tests repeat
  plan_checker world(4);
  const auto submit = [&](std::vector<touch> touches) {
    task_traits traits = replayable(1);
    traits.work = 1 + below(random, 100'000);
    traits.mergeable = false;
    world.submit(std::move(touches), traits);
  };
  for (int step = 0; step < 200; ++step) {
    for (int k = 0; k < 18; ++k) submit({writes(k / 6)});
    submit({writes(0), writes(1), writes(2)});
  }
  world.drain(1us);
  EXPECT_EQ(world.shapes.size(), 1);
  EXPECT_GT(world.replayed, 3000);
}

TEST(replay, keeps_few_shapes_while_heavy_tasks_change_their_sizes) {
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): tests repeat
  plan_checker world(4);
  for (int i = 0; i < 4000; ++i) {
    task_traits traits = replayable(1);
    traits.weight = 1 + static_cast<std::uint32_t>(below(random, 40));
    traits.work = traits.weight;
    world.submit({writes(0)}, traits);
  }
  world.drain(1us);
  EXPECT_LE(world.shapes.size(), 3);
  EXPECT_GT(world.replayed, 3000);
}

// The search pauses somewhere within these lengths, and the loop must be found wherever that is.
TEST(replay, begins_at_once_after_irregular_work) {
  for (int irregular = 3000; irregular < 10'000; irregular += 53) {
    const bool has_one_kernel = irregular % 2 == 0;
    std::minstd_rand random(static_cast<unsigned>(irregular));
    scheduler planner(1);
    std::deque<history> memories;
    while (memories.size() < 8) memories.emplace_back(1);
    const auto submit = [&](int code, int memory) {
      const task_id id = planner.begin(replayable(1 + static_cast<std::uintptr_t>(code)), &planner);
      planner.access(id, memories[static_cast<std::size_t>(memory)], {.begin = 0, .end = 1}, hazard::write);
      planner.end(id);
      return id;
    };
    for (int i = 0; i < irregular; ++i) has_one_kernel ? submit(0, below(random, 8)) : submit(below(random, 2), 0);
    std::vector<task_id> loop(1200);
    std::ranges::generate(loop, [&] { return submit(0, 0); });
    // A fresh loop has all but its first window tagged. Here the loop also ends inside one.
    EXPECT_GE(std::ranges::count_if(loop, [&](task_id id) { return planner.graph()[id].window != no_window; }),
              1200 - 3 * 120)
        << irregular;
  }
}

/// A thread that waits in each step, on a device where time goes to launches alone.
struct waiting_loop {
  enum class wait : std::uint8_t { read, signal, drain };

  plan_checker world{4};
  int kernels = 3;
  wait way = wait::read;
  duration launch_time = 4us;
  duration replay_time = 6us;
  duration between_tasks = 200ns;
  duration idle_after_replay = 0us;  // From the round in which it ends to the next

  plan_checker::job& submit(const task_traits& traits) {
    plan_checker::job& made = world.submit({writes(0)}, traits);
    world.plan_all();
    world.now += between_tasks;
    world.plan_all();
    return made;
  }

  /// Says whether the step was one replay.
  bool step() {
    const int launches = world.launches;
    const int replayed = world.replayed;
    for (int k = 0; k < kernels; ++k) submit(replayable(1));
    task_traits last = way == wait::read ? replayable(2) : task_traits{.where = executor::host};
    last.is_awaited = true;
    way == wait::drain ? world.note_wait(0) : static_cast<void>(submit(last));
    world.plan_all();
    const bool has_replay = world.replayed != replayed;
    world.now += (world.launches - launches) * launch_time + (has_replay ? replay_time - launch_time : 0us);
    for (lane_index lane = 0; lane < 4; ++lane) {
      while (world.advance(lane)) continue;
    }
    if (has_replay) world.now += idle_after_replay;
    world.drain(0us);
    return has_replay && world.launches == launches + 1;
  }

  int replays_in(int steps) {
    int replays = 0;
    for (int k = 0; k < steps; ++k) replays += step() ? 1 : 0;
    return replays;
  }
};

TEST(round_trip, becomes_one_replay_however_short) {
  for (const auto way : {waiting_loop::wait::read, waiting_loop::wait::signal, waiting_loop::wait::drain}) {
    for (const int kernels : {way == waiting_loop::wait::read ? 1 : 2, 3, 8, 30}) {
      waiting_loop loop{.kernels = kernels, .way = way};
      loop.replays_in(40);
      EXPECT_EQ(loop.replays_in(50), 50) << kernels << " kernels, way " << static_cast<int>(way);
    }
  }
}

TEST(round_trip, is_replayed_in_each_of_its_forms) {
  waiting_loop loop;
  int replays = 0;
  for (int step = 0; step < 300; ++step) {
    loop.kernels = step % 10 == 0 ? 5 : 1 + step % 2;
    replays += loop.step() && step >= 250 ? 1 : 0;
  }
  EXPECT_EQ(replays, 50);
}

TEST(round_trip, goes_the_faster_way_and_looks_again_later) {
  waiting_loop loop{.kernels = 1, .replay_time = 20us};
  EXPECT_EQ(loop.replays_in(200), static_cast<int>(trial::samples));
  EXPECT_TRUE(loop.submit(replayable(1)).has_started) << "a task was held for plain launches";
  loop.world.note_wait(0);
  loop.world.drain();
  loop.replay_time = 5us;
  loop.replays_in(trial::first_spell);
  EXPECT_EQ(loop.replays_in(100), 100);
}

TEST(round_trip, is_timed_to_its_end_however_late_the_next_round_is) {
  waiting_loop loop{.idle_after_replay = 100us};
  loop.replays_in(40);
  EXPECT_EQ(loop.replays_in(50), 50);
}

TEST(round_trip, holds_a_task_only_briefly_and_only_on_its_pattern) {
  for (const int ending : {0, 1, 2}) {
    waiting_loop loop;
    loop.replays_in(50);
    const duration began = loop.world.now;
    const plan_checker::job& first = loop.submit(replayable(1));
    task_traits theirs = replayable(1);
    theirs.source = 5;
    const plan_checker::job& of_another_thread = loop.world.submit({writes(1)}, theirs);
    loop.world.plan_all();
    EXPECT_TRUE(of_another_thread.has_started);
    ASSERT_FALSE(first.has_started);
    ASSERT_EQ(loop.world.deadline(), began + tuning::longest_hold);
    if (ending == 0) loop.world.now = began + tuning::longest_hold;
    if (ending == 1) loop.submit(replayable(7));
    if (ending == 2) loop.submit({.where = executor::host});
    loop.world.plan_all();
    EXPECT_TRUE(first.has_started) << ending;
    EXPECT_EQ(loop.world.deadline(), std::nullopt);
    loop.world.drain();
  }
}

TEST(round_trip, is_held_ever_more_rarely_if_its_thread_is_slow_to_submit) {
  waiting_loop loop{.kernels = 2};
  loop.replays_in(50);
  loop.kernels = 1;  // The first is submitted here
  int holds = 0;
  for (int step = 0; step < 200; ++step) {
    holds += loop.submit(replayable(1)).has_started ? 0 : 1;
    loop.world.now += 500us;
    loop.world.plan_all();
    loop.step();
  }
  EXPECT_GE(holds, 2);
  EXPECT_LE(holds, 8);
}

/// Says whether a wait for the needed tasks ends while the lane of the others stands still.
bool wait_ends_alone(plan_checker& world, executor awaited_on, int needed, int others) {
  const plan_checker::job& unrelated = world.submit({writes(1)}, replayable(1));
  for (int k = 1; k < others; ++k) world.submit({writes(1)}, replayable(1));
  for (int k = 0; k < needed; ++k) world.submit({writes(0)}, replayable(2));
  task_traits last = awaited_on == executor::device ? replayable(3) : task_traits{.where = awaited_on};
  last.is_awaited = true;
  const plan_checker::job& awaited = world.submit({reads(0)}, last);
  world.plan_all();
  for (lane_index lane = 0; lane < 4; ++lane) {
    while (lane != unrelated.lane && world.advance(lane)) world.plan_all();
  }
  return awaited_on == executor::device ? awaited.has_ended : awaited.has_started;
}

TEST(round_trip, ends_without_the_tasks_that_it_does_not_need) {
  for (const executor awaited_on : {executor::device, executor::host}) {
    for (const auto& [needed, others] : {std::pair(3, 1), {10, 3}, {1, 20}}) {
      plan_checker world(4);
      for (int step = 0; step < 60; ++step) {
        ASSERT_TRUE(wait_ends_alone(world, awaited_on, needed, others)) << needed << " needed, step " << step;
        world.drain();
      }
      EXPECT_GT(world.replayed, 0) << needed;
    }
  }
}

TEST(round_trip, is_not_held_in_a_crowd) {
  waiting_loop loop;
  loop.replays_in(50);
  for (int step = 0; step < 10; ++step) {
    for (std::uint32_t other = 1; other <= 50; ++other) loop.world.submit({writes(1)}, {.code = 9, .source = other});
    loop.world.drain();
    loop.step();
  }
  EXPECT_TRUE(loop.submit(replayable(1)).has_started);
}

}  // namespace
}  // namespace sluice::detail::schedule::test
