// The choice of what spills, with no device, thread or clock.
#include "schedule/residency.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace sluice::detail::schedule {
namespace {

using namespace std::chrono_literals;
using role = residency::role;
using user = residency::user;

/// Makes each move at once, and checks that no contents are lost.
class device_model {
 public:
  device_model(std::size_t frames, std::size_t pieces, eviction policy = eviction::needed_last)
      : logic(frames, policy), on_device_(pieces), on_host_(pieces), latest_(pieces) {
    logic.pieces().grow(pieces);
  }

  user& add(std::vector<piece_need> needs, role what = role::task, std::uint32_t source = 1) {
    auto& [made, kept] = users_.emplace_back();
    kept = std::move(needs);
    made.payload = &kept;
    made.what = what;
    made.source = source;
    logic.add(made, kept);
    return made;
  }

  void settle(duration later = {}) {
    now_ += later;
    logic.offers().clear();
    while (const std::optional<piece_move> move = logic.plan(now_, true)) {
      if (move->stores) on_host_[move->victim.value_or(0)] = on_device_[move->victim.value_or(0)];
      if (move->victim) on_device_[*move->victim] = -1;
      if (move->loads) on_device_[move->target.value_or(0)] = on_host_[move->target.value_or(0)];
      stores += move->stores ? 1 : 0;
      loads += move->loads ? 1 : 0;
      logic.end_move(*move);
      logic.offers().clear();
      EXPECT_LE(logic.pieces().frames(), logic.pieces().capacity());
    }
  }

  bool starts(user& ready) {
    if (logic.try_start(ready, true)) return true;
    settle();
    return logic.try_start(ready, true);
  }

  void run(user& ready) {
    ASSERT_TRUE(starts(ready));
    for (const piece_need& each : *static_cast<std::vector<piece_need>*>(ready.payload)) {
      EXPECT_TRUE(logic.pieces().is_resident(each.piece));
      if (!each.overwrites && latest_[each.piece] != 0) EXPECT_EQ(on_device_[each.piece], latest_[each.piece]);
      if (each.writes) on_device_[each.piece] = ++latest_[each.piece];
    }
    settle();
    logic.remove(ready);
  }

  /// All are pending before the first runs.
  void run_all(const std::vector<std::vector<piece_need>>& program) {
    std::vector<user*> pending;
    pending.reserve(program.size());
    for (const auto& each : program) pending.push_back(&add(each));
    for (user* each : pending) run(*each);
  }

  residency logic;
  int stores = 0;
  int loads = 0;

 private:
  std::deque<std::pair<user, std::vector<piece_need>>> users_;
  std::vector<int> on_device_;
  std::vector<int> on_host_;
  std::vector<int> latest_;
  duration now_{};
};

std::vector<std::vector<piece_need>> sweeps(int passes, piece_index pieces, piece_need each) {
  std::vector<std::vector<piece_need>> made;
  for (int pass = 0; pass < passes; ++pass) {
    for (each.piece = 0; each.piece < pieces; ++each.piece) made.push_back({each});
  }
  return made;
}

std::vector<piece_need> updates(piece_index first, piece_index count) {
  std::vector<piece_need> made;
  made.reserve(count);
  for (piece_index k = 0; k < count; ++k) made.push_back({.piece = first + k, .writes = true});
  return made;
}

TEST(residency, keeps_most_of_a_sweep_where_lru_keeps_none) {
  device_model ahead(32, 64);
  device_model behind(32, 64, eviction::least_recent);
  for (device_model* each : {&ahead, &behind}) each->run_all(sweeps(6, 64, {.writes = true}));
  EXPECT_GE(ahead.loads, 5 * 32);
  EXPECT_LE(ahead.loads, 5 * 37);
  EXPECT_EQ(behind.loads, 5 * 64);
}

TEST(residency, copies_nothing_that_is_clean_or_overwritten) {
  device_model overwritten(8, 20);
  overwritten.run_all(sweeps(3, 20, {.writes = true, .overwrites = true}));
  EXPECT_EQ(overwritten.loads, 0);
  EXPECT_EQ(overwritten.stores, 12);  // After the last pass

  overwritten.run_all(sweeps(5, 20, {}));
  EXPECT_GT(overwritten.loads, 50);
  EXPECT_LE(overwritten.stores, 20);
}

TEST(residency, keeps_what_an_earlier_copier_has_yet_to_read) {
  device_model model(1, 2);
  model.run(model.add(updates(0, 1)));
  model.add({{.piece = 0}}, role::copier);
  user& other = model.add(updates(1, 1));
  model.add({{.piece = 0, .writes = true, .overwrites = true}});
  EXPECT_TRUE(model.starts(other));
  EXPECT_EQ(model.stores, 1);
}

TEST(residency, fetches_the_next_user_while_one_runs) {
  device_model model(32, 64);
  user& first = model.add(updates(0, 12));
  model.add(updates(12, 12));
  model.add(updates(24, 12));
  ASSERT_TRUE(model.starts(first));
  model.settle();
  EXPECT_TRUE(model.logic.pieces().is_resident(23));
  EXPECT_FALSE(model.logic.pieces().is_resident(35));
}

TEST(residency, lets_a_ready_user_pass_those_that_are_not) {
  device_model model(8, 32);
  model.add(updates(0, 8));
  model.add(updates(8, 8));
  model.settle();
  EXPECT_TRUE(model.starts(model.add(updates(16, 8))));
}

TEST(residency, stops_overtaking_once_a_user_has_starved) {
  device_model model(8, 16);
  user* running = &model.add(updates(0, 4));
  ASSERT_TRUE(model.starts(*running));
  user& large = model.add(updates(8, 8));
  int overtaken = 0;
  for (; !model.starts(large) && overtaken < 100; ++overtaken) {
    user& next = model.add(updates(0, 4));
    const bool has_started = model.starts(next);
    model.logic.remove(*running);
    if (has_started) running = &next;
    model.settle(100ms);
  }
  EXPECT_LT(overtaken, 6);
}

TEST(residency, refuses_only_what_a_blocked_body_keeps_out) {
  device_model model(8, 24);
  user& parent = model.add(updates(0, 5), role::call);
  ASSERT_TRUE(model.starts(parent));
  user& bystander = model.add(updates(16, 5));
  user& child = model.add(updates(8, 5));
  child.is_nested = true;
  EXPECT_FALSE(model.starts(bystander) || model.starts(child));
  model.settle(1min);
  EXPECT_FALSE(child.is_refused());

  model.logic.set_blocked(parent, true);
  model.settle();
  model.settle(2s);
  EXPECT_TRUE(child.is_refused());
  model.logic.remove(child);
  model.logic.remove(parent);
  model.settle();
  EXPECT_TRUE(model.starts(bystander));
}

TEST(residency, keeps_calls_from_waiting_for_each_others_frames) {
  device_model model(32, 128);
  std::vector<user*> calls;
  calls.reserve(8);
  for (piece_index k = 0; k < 8; ++k) calls.push_back(&model.add(updates(4 * k, 4), role::call));
  std::vector<user*> running;
  for (std::size_t ended = 0; ended < calls.size(); ++ended) {
    for (user* each : calls) {
      if (each->pieces() != 0 && !each->is_granted() && model.starts(*each)) running.push_back(each);
    }
    ASSERT_FALSE(running.empty());
    std::vector<user*> claims;
    claims.reserve(running.size());
    for (user* each : running) {
      model.logic.set_blocked(*each, true);
      claims.push_back(&model.add(updates(32 + 24 * static_cast<piece_index>(claims.size() % 4), 24), role::claim));
      claims.back()->scratch_of = each;
      model.logic.try_start(*claims.back(), true);
    }
    model.settle();
    const auto granted = std::ranges::find_if(claims, &user::is_granted);
    ASSERT_NE(granted, claims.end()) << ended;
    user& done = *(*granted)->scratch_of;
    for (user* each : running) model.logic.set_blocked(*each, false);
    for (user* each : claims) model.logic.remove(*each);
    model.logic.remove(done);
    std::erase(running, &done);
  }
}

user& ask_for_scratch(device_model& model, user& call, piece_index first, piece_index count) {
  user& claim = model.add(updates(first, count), role::claim);
  claim.scratch_of = &call;
  model.logic.set_blocked(call, true);
  model.starts(claim);
  return claim;
}

TEST(residency, keeps_a_large_calls_turn_between_its_claims) {
  device_model model(64, 128);
  user& first = model.add(updates(0, 16), role::call);
  user& second = model.add(updates(16, 16), role::call);
  ASSERT_TRUE(model.starts(first));
  EXPECT_FALSE(model.starts(second));
  model.settle(500ms);
  EXPECT_TRUE(ask_for_scratch(model, first, 32, 16).is_granted());
  EXPECT_TRUE(ask_for_scratch(model, first, 48, 20).is_granted());
  EXPECT_FALSE(model.starts(second));
}

TEST(residency, grants_a_small_calls_scratch_out_of_turn_before_it_refuses_any) {
  device_model model(64, 128);
  user& small = model.add(updates(0, 4), role::call);
  user& large = model.add(updates(4, 30), role::call);
  ASSERT_TRUE(model.starts(small) && model.starts(large));
  const user& little = ask_for_scratch(model, small, 40, 10);
  EXPECT_FALSE(little.is_granted());
  EXPECT_FALSE(ask_for_scratch(model, large, 50, 32).is_granted());
  EXPECT_TRUE(little.is_granted());
}

TEST(residency, counts_a_piece_once_that_a_task_shares_with_an_export) {
  device_model model(8, 16);
  const user& pending = model.add(updates(0, 6));
  EXPECT_FALSE(model.logic.is_crowded(pending, updates(2, 6)));
  EXPECT_TRUE(model.logic.is_crowded(pending, updates(3, 6)));
  ASSERT_TRUE(model.starts(model.add(updates(4, 4), role::claim)));
  EXPECT_FALSE(model.logic.is_crowded(pending, updates(4, 4)));
  EXPECT_TRUE(model.logic.is_crowded(pending, updates(8, 1)));
}

TEST(residency, spends_its_patience_once_on_all_that_an_export_keeps_out) {
  device_model model(8, 24);
  ASSERT_TRUE(model.starts(model.add(updates(0, 5), role::claim)));
  user& first = model.add(updates(8, 5));
  user& second = model.add(updates(16, 5));
  EXPECT_FALSE(model.starts(first) || first.is_refused());
  model.settle(2s);
  EXPECT_TRUE(first.is_refused());
  model.logic.remove(first);
  EXPECT_FALSE(model.starts(second));
  EXPECT_TRUE(second.is_refused());
  model.logic.remove(second);

  user& later = model.add(updates(8, 5));
  EXPECT_FALSE(model.starts(later) || later.is_refused());
}

TEST(residency, asks_again_for_frames_that_the_device_lacked) {
  device_model model(8, 8);
  model.logic.pieces().undo_move(model.logic.pieces().begin_filling(0).value_or(piece_move{}), true);
  EXPECT_EQ(model.logic.pieces().capacity(), 0U);
  EXPECT_TRUE(model.starts(model.add(updates(0, 8))));
}

TEST(residency, loses_nothing_in_random_programs) {
  for (unsigned seed = 1; seed <= 200; ++seed) {
    std::mt19937 random(seed);
    const auto pick = [&](unsigned below) { return static_cast<piece_index>(random() % below); };
    std::vector<std::vector<piece_need>> program(60);
    for (auto& each : program) {
      each = updates(pick(20), 1 + pick(4));
      for (piece_need& need : each) need.overwrites = (need.writes = pick(2) == 0) && pick(2) == 0;
    }
    device_model(4 + pick(12), 24, seed % 4 == 0 ? eviction::least_recent : eviction::needed_last).run_all(program);
    ASSERT_FALSE(HasFailure()) << seed;
  }
}

}  // namespace
}  // namespace sluice::detail::schedule
