// What a task costs its caller, and what a long run costs the process.

#include <algorithm>
#include <barrier>
#include <ctime>
#include <thread>

#include "bench.hpp"

namespace bench {
namespace {

struct accumulate {
  SLUICE_FN void operator()(index_t i, view<const int> from, view<int> to) const { to[i] += from[i]; }
};

constexpr index_t task_items = 16;

// An iteration submits one task. Tasks take their two buffers from all the live ones in turn.
void submit(benchmark::State& state, int live, bool as_slices) {
  constexpr int burst = 2000;
  const std::vector<int> ones(static_cast<std::size_t>(live * task_items), 1);
  const sluice::buffer<int> whole(ones);
  std::vector<sluice::buffer<int>> data;
  data.reserve(static_cast<std::size_t>(live));
  for (int k = 0; k < live; ++k)
    data.push_back(as_slices ? whole.slice(k * task_items, task_items) : whole.slice(0, task_items).clone());
  std::size_t next = 0;
  const auto submit_burst = [&] {
    for (int k = 0; k < burst; ++k) {
      sluice::for_each(task_items, accumulate{}, data[next], data[next + 1]);
      next = next + 2 == data.size() ? 0 : next + 2;
    }
  };
  sluice::default_runtime().wait();
  while (state.KeepRunningBatch(burst)) {
    state.SetIterationTime(seconds_for(submit_burst));
    sluice::default_runtime().wait();
  }
  const index_t pairs = live / 2;
  require(data[1].to_vector()[0] == 1 + (state.iterations() + pairs - 1) / pairs, "the count of tasks");
}

// Ten million tasks in ten rounds. No thread waits for its tasks before the last round.
void soak(benchmark::State& state, int threads) {
  constexpr int rounds = 10;
  const int each = 1'000'000 / threads;
  const sluice::runtime& rt = sluice::default_runtime();
  const sluice::buffer<int> ones(std::vector<int>(task_items, 1));
  std::vector<double> resident;
  std::atomic<int> wrong = 0;
  while (state.KeepRunningBatch(std::int64_t{rounds} * each * threads)) {
    std::barrier round_ends(threads, [&]() noexcept { resident.push_back(resident_mib()); });
    std::vector<std::jthread> pool;
    while (std::ssize(pool) < threads) {
      pool.emplace_back([&] {
        const sluice::buffer<int> mine(task_items);
        for (int round = 0; round < rounds; ++round) {
          for (int k = 0; k < each; ++k) sluice::for_each(task_items, accumulate{}, ones, mine);
          round_ends.arrive_and_wait();
        }
        if (mine.to_vector()[0] != rounds * each) ++wrong;
      });
    }
  }
  require(wrong == 0, "the count of tasks");
  rt.wait();
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  state.counters["idle_cpu_percent"] = 200.0 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
  state.counters["mib_at_2m"] = resident[1];
  state.counters["mib_at_10m"] = resident.back();
  state.counters["streams"] = static_cast<double>(rt.stats().streams);
}

const registrar overhead([] {
  for (const int live : {10, 100'000}) {
    for (const bool as_slices : {false, true}) {
      add(std::string(as_slices ? "submit_slices/" : "submit_buffers/") + std::to_string(live) + "/sluice",
          needs::nothing, [=](benchmark::State& state) { submit(state, live, as_slices); })
          ->UseManualTime()
          ->Iterations(200'000);
    }
  }
  for (const int threads : {100, 10'000}) {
    add("soak/" + std::to_string(threads) + "/sluice", needs::nothing,
        [=](benchmark::State& state) { soak(state, threads); })
        ->UseRealTime()
        ->Iterations(1)
        ->Repetitions(1);
  }
});

}  // namespace
}  // namespace bench
