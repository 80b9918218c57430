// A chain of small launches that runs once, on a new stream or in a new runtime. An iteration is the whole chain.
// Making the stream or the runtime and allocating are not timed, and the runs that warm up load the kernel.
#include "counters.cuh"

namespace bench::first_run {
namespace {

constexpr int runs = 12;

void on_stream(benchmark::State& state, int launches) {
  time_runs(state, 1, [&] {
    const stream queue = make_stream();
    const device_array<int> counters = zeroed_counters();
    const double seconds = seconds_for([&] {
      queue_counts(queue.get(), counters.get(), launches);
      synchronize(queue.get());
    });
    require_counts(download(counters.get(), counter_items), launches);
    return seconds;
  });
}

void with_sluice(benchmark::State& state, int launches) {
  time_runs(state, 1, [&] {
    const sluice::runtime rt;
    const sluice::buffer<int> counters(rt, counter_items);
    counters.wait();
    const double seconds = seconds_for([&] {
      submit_counts(counters, launches);
      counters.wait();
    });
    require_counts(counters.to_vector(), launches);
    count_replays(state, rt);
    return seconds;
  });
}

const registrar cases([] {
  for (const int launches : {50, 500, 1500}) {
    const std::string name = "first_run/" + std::to_string(launches);
    add_runs(name + "/stream", runs, 1, [=](benchmark::State& state) { on_stream(state, launches); });
    add_runs(name + "/sluice", runs, 1, [=](benchmark::State& state) { with_sluice(state, launches); });
  }
});

}  // namespace
}  // namespace bench::first_run
