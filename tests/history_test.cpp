// Hazard tracking on slices: exact, with few edges.
#include "support/plan_checker.hpp"

namespace sluice::detail::schedule::test {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t slot = 4;

touch slots(hazard kind, std::int64_t first, std::int64_t last) {
  return {.memory = 0, .bytes = {.begin = slot * first, .end = slot * last}, .kind = kind};
}

/// The access of task `t` of `n` to a buffer of `n` slots.
using access_pattern = touch (*)(std::int64_t t, std::int64_t n);

std::int64_t scattered(std::int64_t t, std::int64_t n) {
  return static_cast<std::int64_t>(member_shape::mix(static_cast<std::uint64_t>(t + 1)) %
                                   static_cast<std::uint64_t>(n));
}

const std::map<std::string, access_pattern> patterns{
    {"readers, then slice writers",
     [](std::int64_t t, std::int64_t n) {
       return 2 * t < n ? slots(hazard::read, 0, n) : slots(hazard::write, t, t + 1);
     }},
    {"slice writers, then readers",
     [](std::int64_t t, std::int64_t n) {
       return 2 * t < n ? slots(hazard::write, t, t + 1) : slots(hazard::read, 0, n);
     }},
    {"append", [](std::int64_t t,
                  std::int64_t n) { return t % 2 == 0 ? slots(hazard::write, t, t + 1) : slots(hazard::read, 0, n); }},
    {"prefix", [](std::int64_t t,
                  std::int64_t) { return t % 2 == 0 ? slots(hazard::write, t, t + 1) : slots(hazard::read, 0, t); }},
    {"suffixes read, then slots written",
     [](std::int64_t t, std::int64_t n) {
       return 2 * t < n ? slots(hazard::read, t, n) : slots(hazard::write, t, t + 1);
     }},
    {"sliding window",
     [](std::int64_t t, std::int64_t n) {
       return t % 2 == 0 ? slots(hazard::write, t, t + 1)
                         : slots(hazard::read, std::max<std::int64_t>(t - n / 4, 0), t);
     }},
    {"sliding writes", [](std::int64_t t, std::int64_t n) { return slots(hazard::write, t / 2, t / 2 + n / 4); }},
    {"alternating halves",
     [](std::int64_t t, std::int64_t n) {
       return 2 * t < n ? slots(hazard::write, 2 * t, 2 * t + 1)
                        : slots(hazard::read, t % 2 * n / 2, (t % 2 + 1) * n / 2);
     }},
    {"anything", [](std::int64_t t, std::int64_t n) {
       const std::int64_t at = scattered(t, n);
       const std::int64_t end = scattered(t + n, 3) == 0 ? at + 1 : at + 1 + scattered(t + 2 * n, n - at);
       return slots(end == at + 1 && scattered(t + 3 * n, 2) == 0 ? hazard::write : hazard::read, at, end);
     }}};

double edges_for_a_task(access_pattern next, std::int64_t count) {
  task_graph graph;
  history memory(slot * count);
  std::size_t edges = 0;
  for (std::int64_t t = 0; t < count; ++t) {
    const task_id added = graph.add({}, &graph);
    memory.access(graph, added, next(t, count).bytes, next(t, count).kind);
    edges += graph[added].predecessors.size();
    for (const task_id join : graph.new_joins()) edges += graph[join].predecessors.size();
    graph.seal(added);
  }
  return static_cast<double>(edges) / static_cast<double>(count);
}

TEST(history, keeps_edges_within_the_logarithm_of_the_tasks) {
  for (const auto& [name, next] : patterns) {
    EXPECT_LE(edges_for_a_task(next, 1000), 3 * 10) << name;
    EXPECT_LE(edges_for_a_task(next, 30'000), 3 * 15) << name;
  }
  for (const char* name : {"readers, then slice writers", "slice writers, then readers", "append"}) {
    EXPECT_LE(edges_for_a_task(patterns.at(name), 30'000), 2) << name;
  }
}

TEST(history, gives_chains_on_slices_between_whole_accesses_no_needless_edges) {
  const access_pattern forks = [](std::int64_t t, std::int64_t n) {
    const std::int64_t branch = t % 19 / 6;
    return branch == 3 ? slots(hazard::write, 0, n) : slots(hazard::write, branch * n / 3, (branch + 1) * n / 3);
  };
  EXPECT_LE(edges_for_a_task(forks, 1900), 22.0 / 19);  // The whole follows three branches and the last whole
}

TEST(history, misses_no_conflict_among_a_few_ranges_that_come_again) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::minstd_rand random(seed + 1);
    const auto pick = [&](std::int64_t below) { return static_cast<std::int64_t>(random()) % below; };
    std::vector<touch> ranges{slots(hazard::read, 0, 32)};
    while (ranges.size() < 3 + seed % 24) {
      const std::int64_t first = pick(32);
      ranges.push_back(slots(hazard::read, first, first + 1 + pick(std::min<std::int64_t>(32 - first, 8))));
    }
    task_graph graph;
    history memory(slot * 32);
    std::vector<std::pair<task_id, touch>> earlier;
    while (earlier.size() < 100) {
      touch next = ranges[static_cast<std::size_t>(pick(std::ssize(ranges)))];
      if (pick(2) == 0) next.kind = hazard::write;
      const task_id added = graph.add({}, &graph);
      memory.access(graph, added, next.bytes, next.kind);
      graph.seal(added);
      const std::vector<task_id> follows = graph.ancestry(added);
      for (const auto& [id, before] : earlier) {
        if (!before.bytes.overlaps(next.bytes) || (before.kind == hazard::read && next.kind == hazard::read)) continue;
        ASSERT_NE(std::ranges::find(follows, id), follows.end()) << "seed " << seed << ", task " << earlier.size();
      }
      earlier.emplace_back(added, next);
    }
  }
}

// The first tasks never end, so every task that runs needs none of them, and every other one must.
TEST(history, orders_just_the_tasks_that_conflict) {
  constexpr std::int64_t count = 300;
  for (const auto& [name, next] : patterns) {
    for (const std::int64_t stuck : {0, 7, 140, 151}) {
      plan_checker world(3, {}, slot * count);
      std::vector<const plan_checker::job*> jobs;
      std::vector<bool> is_held;
      for (std::int64_t t = 0; t < count; ++t) {
        const auto& added =
            world.submit({next(t, count)}, {.code = 1, .where = t == stuck ? executor::host : executor::device});
        bool waits = false;
        for (std::size_t k = 0; k < jobs.size(); ++k)
          waits = waits || (is_held[k] && plan_checker::conflict(*jobs[k], added));
        is_held.push_back(waits || t == stuck);
        jobs.push_back(&added);
      }
      world.run_lanes();
      for (std::size_t k = 0; k < jobs.size(); ++k)
        ASSERT_EQ(jobs[k]->has_ended, !is_held[k]) << name << ", task " << k;
      world.drain();
    }
  }
}

void submit_stray_task(plan_checker& world, std::int64_t bytes,
                       const std::function<std::int64_t(std::int64_t)>& below) {
  const bool is_host = below(3) == 0;
  std::vector<touch> touches;
  for (std::int64_t more = below(3); more >= 0; --more) {
    const std::int64_t first = below(2) * below(bytes);
    touches.push_back({.memory = 0,
                       .bytes = {.begin = first, .end = bytes - below(2) * below(bytes - first)},
                       .kind = static_cast<hazard>(below(is_host ? 3 : 2))});
  }
  world.submit(touches, {.code = 3,
                         .source = static_cast<std::uint32_t>(below(3)),
                         .where = is_host ? executor::host : executor::device,
                         .weight = is_host ? 0U : 1U});
}

TEST(history, orders_random_slices_through_joins_and_replays) {
  constexpr std::int64_t count = 150;
  int replayed = 0;
  for (std::uint32_t seed = 1; seed <= 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::minstd_rand random(seed);
    const auto below = [&](std::int64_t limit) { return static_cast<std::int64_t>(random() / 16) % limit; };
    plan_checker world(1 + static_cast<int>(below(4)), seed % 3 != 0 ? std::optional(seed) : std::nullopt,
                       slot * count);
    const access_pattern usual = std::next(patterns.begin(), below(std::ssize(patterns)))->second;
    const std::int64_t rarely = 1 + below(300);
    for (std::int64_t t = 0; t < 1200; ++t) {
      world.submit({usual(t % count, count)}, {.code = 1 + static_cast<std::uintptr_t>(t % 2), .work = 1, .weight = 1});
      if (below(rarely) == 0) submit_stray_task(world, slot * count, below);
      if (below(rarely) != 0) continue;
      world.plan_all();
      world.now += 1us;
      world.advance(0);
      if (!world.calls.empty()) world.end_call(*world.calls.front());
    }
    world.drain();
    replayed += world.replayed;
  }
  EXPECT_GT(replayed, 3000);
}

TEST(history, lets_a_growing_cache_be_replayed) {
  constexpr std::int64_t steps = 2000;
  for (const bool reads_all : {true, false}) {
    plan_checker world(4, {}, slot * steps);
    const touch output{.memory = 1, .bytes = {.begin = 0, .end = 1}, .kind = hazard::write};
    for (std::int64_t t = 0; t < steps; ++t) {
      world.submit({slots(hazard::write, t, t + 1)}, {.code = 16, .work = 1, .weight = 1});
      world.submit({slots(hazard::read, 0, reads_all ? steps : t + 1), output}, {.code = 32, .work = 1, .weight = 1});
    }
    world.drain(1us);
    EXPECT_GT(world.replayed, reads_all ? 3000 : 1000);
    EXPECT_LE(world.shapes.size(), 2);
  }
}

TEST(history, forgets_slices_whose_tasks_have_ended) {
  constexpr std::int64_t count = 4000;
  plan_checker world(2, {}, slot * count);
  for (std::int64_t t = 0; t < count; ++t) {
    world.submit({slots(hazard::write, t, t + 1)});
    if (t % 20 == 0) world.drain();
  }
  EXPECT_LT(world.memory(0).size(), 200);
}

}  // namespace
}  // namespace sluice::detail::schedule::test
