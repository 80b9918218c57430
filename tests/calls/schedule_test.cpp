// The scheduler's batches of calls, and its offers of replays that hold calls.
#include "support/scheduled_tasks.hpp"

namespace sluice::detail::schedule::test {
namespace {

using namespace std::chrono_literals;

constexpr task_traits plain_call{.code = 1, .where = executor::call};
constexpr task_traits recordable_call{.code = 2, .where = executor::call, .weight = 4};
constexpr task_traits small_launch{.code = 3, .weight = 1};

void time_once(plan_checker& world, const task_traits& task, duration time = 5us) {
  world.submit({writes(0)}, task);
  world.plan_all();
  while (!world.calls.empty()) world.end_call(*world.calls.back());
  world.drain(time);
  world.loans = 0;
}

TEST(batches, hold_a_chain_of_short_calls_and_the_launches_between) {
  plan_checker world(4);
  time_once(world, plain_call);
  time_once(world, small_launch);
  for (int i = 0; i < 320; ++i) world.submit({writes(0)}, i % 2 == 0 ? plain_call : small_launch);
  world.drain();
  EXPECT_LE(world.loans, 6);
}

TEST(batches, hold_back_nothing_that_could_run) {
  for (const executor branch : {executor::call, executor::host}) {
    plan_checker world(4);
    time_once(world, plain_call);
    world.submit({writes(0)}, plain_call);
    world.submit({writes(0)}, plain_call);
    world.submit({reads(0), writes(1)}, plain_call);
    world.submit({reads(0), writes(2)}, {.code = 1, .where = branch});
    world.members_queued_of = [](std::size_t members) {
      EXPECT_EQ(members, 2);
      return members;
    };
    world.plan_all();
    world.end_call(*world.calls.front());
    world.members_queued_of = std::identity();
    world.run_lanes();
    EXPECT_EQ(world.calls.size(), 2);
    world.drain();
  }
}

TEST(batches, hold_no_long_call) {
  plan_checker world(4);
  time_once(world, plain_call, 1ms);
  for (int i = 0; i < 2; ++i) world.submit({writes(0)}, plain_call);
  world.drain();
  EXPECT_EQ(world.loans, 2);
}

TEST(offers, stop_for_a_while_if_all_are_declined) {
  plan_checker world(2);
  int offers = 0;
  world.takes_offer = [&] { return ++offers < 0; };
  for (int step = 0; step < 400; ++step) {
    for (int i = 0; i < 8; ++i) world.submit({writes(0)}, recordable_call);
    world.submit({writes(0)}, {.code = 9, .where = executor::host});
    world.drain();
  }
  EXPECT_EQ(offers, tuning::most_declined_offers);
}

/// Takes one round: plans, and lets the oldest loan return and the lanes move.
void take_a_round(plan_checker& world) {
  world.plan_all();
  if (!world.calls.empty()) world.end_call(*world.calls.front());
  world.now += 5us;
  for (lane_index lane = 0; lane < 4; ++lane) world.advance(lane);
}

TEST(offers, bring_chains_into_step_whose_loans_return_one_by_one) {
  for (const int chains : {2, 3}) {
    plan_checker world(4);
    for (int i = 0; i < 3600; ++i) world.submit({writes(i / 2 % chains)}, i % 2 == 0 ? recordable_call : small_launch);
    for (int round = 0; round < 4000; ++round) take_a_round(world);
    world.drain();
    EXPECT_GT(world.replayed, 3000) << chains;
  }
}

TEST(offers, hold_no_chain_behind_a_loan_that_does_not_return) {
  plan_checker world(4);
  world.submit({writes(0)}, recordable_call);
  world.plan_all();
  const plan_checker::job* stuck = world.calls.front();
  const plan_checker::job* last = nullptr;
  for (int i = 0; i < 1200; ++i) last = &world.submit({writes(i % 2)}, recordable_call);
  for (int round = 0; round < 5000 && !last->has_ended; ++round) {
    world.run_lanes();
    world.now += 100us;
    if (world.calls.back() != stuck) world.end_call(*world.calls.back());
  }
  EXPECT_TRUE(last->has_ended);
  world.drain();
}

TEST(offers, are_made_both_for_what_a_wait_needs_and_for_the_rest) {
  plan_checker world(4);
  for (int step = 0; step < 100; ++step) {
    if (step == 50) world.replayed = world.launches = 0;
    for (int i = 0; i < 9; ++i) {
      world.submit({writes(0), i == 2 ? writes(1) : reads(2)}, i % 2 == 0 ? recordable_call : small_launch);
      world.plan_all();
    }
    const auto& loss = world.submit({reads(1)}, {.code = 5, .is_awaited = true, .weight = 1});
    world.drain();
    EXPECT_TRUE(loss.has_ended);
  }
  EXPECT_EQ(world.replayed, 50 * 10);
  EXPECT_EQ(world.launches, 50 * 2);
}

TEST(offers, are_not_made_for_long_calls_that_can_overlap) {
  for (const duration each : {duration(5us), duration(90us)}) {
    plan_checker world(8);
    for (int step = 0; step < 40; ++step) {
      for (int i = 0; i < 8; ++i) world.submit({writes(i)}, recordable_call);
      world.submit({}, {.code = 9, .where = executor::host});
      world.plan_all();
      while (!world.calls.empty()) world.end_call(*world.calls.back());
      world.drain(each);
    }
    EXPECT_EQ(world.replayed > 0, each == 5us);
  }
}

auto random_body(std::minstd_rand& random, std::size_t tasks, bool has_plain_calls) {
  const task_traits shared{.code = 4, .shareable = true, .mergeable = true, .weight = 1};
  const task_traits kinds[] = {recordable_call, small_launch, shared, has_plain_calls ? plain_call : recordable_call};
  std::vector<std::pair<std::vector<touch>, task_traits>> body(tasks);
  for (auto& each : body) each = {{reads(below(random, 4)), writes(below(random, 4))}, kinds[below(random, 4)]};
  return body;
}

TEST(batches, and_offers_keep_the_order_however_they_end) {
  int replayed = 0;
  for (unsigned seed = 1; seed <= 150 && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::minstd_rand random(seed);
    plan_checker world(1 + below(random, 4), seed % 2 == 0 ? std::optional(seed) : std::nullopt);
    world.takes_offer = [&] { return below(random, 2) == 0; };
    world.members_queued_of = [&](std::size_t all) { return below(random, 2) == 0 ? all : 1 + random() % all; };
    const auto body = random_body(random, 6 + seed % 9, seed % 3 == 0);
    for (int step = 0; step < 50; ++step) {
      for (const auto& [touches, traits] : body) world.submit(touches, traits);
      world.submit({reads(below(random, 4))}, {.code = 9, .where = executor::host});
      if (below(random, 3) == 0) world.plan_all();
      if (!world.calls.empty()) world.end_call(*world.calls[random() % world.calls.size()]);
      if (below(random, 5) == 0) world.drain();
    }
    world.drain();
    replayed += world.replayed;
  }
  EXPECT_GT(replayed, 1000);
}

}  // namespace
}  // namespace sluice::detail::schedule::test
