// Host tasks that wait for others, on one runtime or across several, and the workers that they take.
#include <atomic>
#include <latch>
#include <thread>

#include "base/cores.hpp"
#include "base/sync.hpp"
#include "support/gate.hpp"

namespace sluice::test {
namespace {

using runtimes = std::array<runtime, 2>;

// NOLINTNEXTLINE(misc-no-recursion): through tasks
void count_leaves(int& leaves, const runtimes* on, int levels, int branches) {
  leaves = levels == 0 ? 1 : 0;
  std::vector<scalar<int>> parts;
  while (levels > 0 && std::ssize(parts) < branches) {
    on_host(count_leaves, parts.emplace_back(on->at(static_cast<std::size_t>(levels % 2))), on, levels - 1, branches);
  }
  for (const scalar<int>& each : parts) leaves += each.get();
}

int leaves_of(const runtimes& on, int levels, int branches) {
  const scalar<int> total(on[0]);
  on_host(count_leaves, total, &on, levels, branches);
  return total.get();
}

BACKEND_TEST(nesting, runs_a_tree_of_more_waits_than_there_are_workers) {
  EXPECT_EQ(leaves_of({rt, rt}, 14, 2), 16'384);
  // Breadth first would take all 4,096 workers. Depth first, the pool only creeps up for as long as the tree runs.
  EXPECT_LT(rt.stats().host_threads, 2000);
}

// NOLINTNEXTLINE(misc-no-recursion): through tasks
void note_level(int& changed, const runtime* on, int level) {
  thread_local int own_level = 0;
  own_level = level;
  const std::array parts{scalar<int>(*on), scalar<int>(*on)};
  for (const scalar<int>& each : parts) {
    if (level > 0) on_host(note_level, each, on, level - 1);
  }
  changed = parts[0].get() + parts[1].get();
  changed += own_level != level ? 1 : 0;
}

BACKEND_TEST(nesting, leaves_a_waiting_tasks_thread_local_variables_alone) {
  const scalar<int> changed(rt);
  on_host(note_level, changed, &rt, 8);
  EXPECT_EQ(changed.get(), 0);
}

BACKEND_TEST(nesting, runs_a_chain_beyond_the_pending_limit) {
  const runtime small = make_runtime(on, {.pending_limit = 1000});
  EXPECT_EQ(leaves_of({small, small}, 10'000, 1), 1);
}

BACKEND_TEST(nesting, recurses_across_runtimes) {
  const runtimes both{rt, make_runtime(target::cpu)};
  EXPECT_EQ(leaves_of(both, 6000, 1), 1);
  EXPECT_EQ(leaves_of(both, 8, 3), 6561);
}

/// Each runtime has a task that waits for the next runtime, or for its task's token. Gives how many were refused.
int refusals_in_a_ring(const std::vector<runtime>& ring, bool drains) {
  const std::vector<token> held(ring.begin(), ring.end());
  std::latch all_run(std::ssize(ring));
  std::atomic<int> refused = 0;
  for (std::size_t mine = 0; mine < ring.size(); ++mine) {
    on_host(
        [&, mine, next = (mine + 1) % ring.size()] {
          all_run.arrive_and_wait();
          refused += throws([&] { drains&& mine != 1 ? ring[next].wait() : held[next].wait(); }, {"never end"}) ? 1 : 0;
        },
        also(held[mine]));
  }
  for (const runtime& each : ring) each.wait();
  return refused;
}

BACKEND_TEST(nesting, breaks_a_cycle_across_runtimes_once) {
  for (std::vector ring{rt, make_runtime(on)}; ring.size() <= 3; ring.push_back(make_runtime(target::cpu))) {
    for (const bool drains : {false, true}) EXPECT_EQ(refusals_in_a_ring(ring, drains), 1);
  }
}

BACKEND_TEST(nesting, sees_a_cycle_through_a_task_that_starts_later) {
  const runtime other = make_runtime(on);
  const buffer<int> x(rt, 4);
  const buffer<int> y(other, 4);
  const gate held;
  held.hold(y);
  on_host([&] { EXPECT_TRUE(throws([&] { x.wait(); }, {"never end"})); }, also(y));
  add(y, 3);
  const index_t before = other.stats().tasks;
  on_host([&](std::span<int> out) { out[0] = y.to_vector()[0]; }, x);
  while (other.stats().tasks == before) std::this_thread::yield();
  held.open();
  EXPECT_EQ(x.to_vector()[0], 3);
}

GPU_TEST(nesting, frees_its_lane_while_it_waits_for_another_runtime) {
  const runtime narrow = make_runtime(on, {.lanes = 1});
  const buffer<int> x(narrow, 4);
  const scalar<int> seen(rt);
  on_stream(
      [&](detail::stream_handle) {
        on_host([&](int& out) { out = (add(x, 5), x.to_vector()[0]); }, seen);
        seen.wait();
      },
      also(token(narrow)));
  narrow.wait();
  EXPECT_EQ(seen.get(), 5);
}

void compute_for(std::chrono::milliseconds time) {
  for (const auto end = detail::clock::now() + time; detail::clock::now() < end;) detail::cpu_relax();
}

SLUICE_TEST_ON(workers, stay_about_one_for_a_core_while_tasks_compute, target::cpu) {
  const int cores = detail::usable_cores();
  for (int i = 0; i < 40 * cores; ++i) on_host(compute_for, std::chrono::milliseconds(20), also(token(rt)));
  rt.wait();
  EXPECT_LE(rt.stats().host_threads, cores + 4);
}

SLUICE_TEST_ON(workers, grow_while_tasks_spin_for_each_other, target::cpu) {
  const int tasks = detail::usable_cores() + 4;
  std::atomic<int> started = 0;
  for (int i = 0; i < tasks; ++i) {
    on_host(
        [&] {
          for (++started; started < tasks;) detail::cpu_relax();
        },
        also(token(rt)));
  }
  rt.wait();
  EXPECT_GE(rt.stats().host_threads, tasks);
}

}  // namespace
}  // namespace sluice::test
