#include <algorithm>

#include "program.cuh"

namespace bench {
namespace programs {
namespace {

constexpr int most_first_runs = 8;  // Each makes a runtime

class program {
 public:
  explicit program(const program_case& which) : loops_(which.set_up(memory_)) {
    const stream queue = make_stream();
    memory_.expect_result_of([&] { run_on(queue.get()); });
  }

  void on_stream(benchmark::State& state) const {
    const stream queue = make_stream();
    time_runs(state, 1, [&] { return checked_seconds([&] { run_on(queue.get()); }); });
  }

  void first_on_stream(benchmark::State& state) const {
    time_runs(state, 1, [&] {
      const stream queue = make_stream();
      return checked_seconds([&] { run_on(queue.get()); });
    });
  }

  void as_graph(benchmark::State& state) const { time_fastest(state, loops_.graphs); }
  void as_unrolled_graph(benchmark::State& state) const { time_fastest(state, {loops_.unrolled_graph}); }

  void with_sluice(benchmark::State& state) const {
    const sluice::runtime rt;
    lender lend(rt);
    const auto loop = loops_.with_sluice(lend);
    time_runs(state, 1, [&] { return checked_seconds(lend, loop); });
    count_replays(state, rt);
  }

  void first_with_sluice(benchmark::State& state) const {
    time_runs(state, 1, [&] {
      const sluice::runtime rt;
      lender lend(rt);
      const double seconds = checked_seconds(lend, loops_.with_sluice(lend));
      count_replays(state, rt);
      return seconds;
    });
  }

 private:
  void run_on(cudaStream_t queue) const {
    loops_.on_stream(queue);
    synchronize(queue);
  }

  [[nodiscard]] double checked_seconds(const std::function<void()>& run) const {
    const double seconds = memory_.seconds_from_start(run);
    memory_.require_expected();
    return seconds;
  }

  [[nodiscard]] double checked_seconds(const lender& lend, const std::function<void()>& loop) const {
    lend.runtime().wait();
    const double seconds = memory_.seconds_from_start([&] {
      loop();
      lend.runtime().wait();
    });
    lend.take_back();
    memory_.require_expected();
    return seconds;
  }

  void time_fastest(benchmark::State& state, const std::vector<graph_builder>& builders) const {
    const stream queue = make_stream();
    std::vector<graph> candidates;
    candidates.reserve(builders.size());
    for (const graph_builder& build : builders) candidates.push_back(build(queue.get()));
    const executable whole = memory_.fastest_of(candidates, queue.get());
    time_runs(state, 1, [&] { return checked_seconds([&] { launch_and_wait(whole, queue.get()); }); });
  }

  workspace memory_;
  host_loops loops_;
};

void add_variant(const program_case& which, const char* variant, int runs,
                 void (program::*way)(benchmark::State&) const) {
  add_runs(which.name + "/" + variant, runs, 1,
           [=](benchmark::State& state) { std::invoke(way, shared_case<program>(which.name, which), state); });
}

}  // namespace
}  // namespace programs

void add_program(const program_case& which) {
  using programs::add_variant, programs::program;
  const int first_runs = std::min(which.runs, programs::most_first_runs);
  add_variant(which, "stream", which.runs, &program::on_stream);
  add_variant(which, "graph", which.runs, &program::as_graph);
  add_variant(which, "sluice", which.runs, &program::with_sluice);
  add_variant(which, "first/stream", first_runs, &program::first_on_stream);
  add_variant(which, "first/sluice", first_runs, &program::first_with_sluice);
}

void add_unrolled_graph(const program_case& which) {
  programs::add_variant(which, "graph_unrolled", which.runs, &programs::program::as_unrolled_graph);
}

}  // namespace bench
