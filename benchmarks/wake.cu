// A launch and a wait, after the host has been busy with something else. Only that round trip is timed.
#include "counters.cuh"

namespace bench::wake {
namespace {

constexpr std::chrono::microseconds host_work(500);
constexpr int trips = 600;

/// Returns how many trips were made.
int time_trips(benchmark::State& state, const std::function<void()>& round_trip) {
  int made = 0;
  time_runs(state, 1, [&] {
    const auto end = std::chrono::steady_clock::now() + host_work;
    while (std::chrono::steady_clock::now() < end) {
    }
    ++made;
    return seconds_for(round_trip);
  });
  return made;
}

void on_stream(benchmark::State& state) {
  const device_array<int> counters = zeroed_counters();
  const stream queue = make_stream();
  const int made = time_trips(state, [&] {
    queue_counts(queue.get(), counters.get(), 1);
    synchronize(queue.get());
  });
  require_counts(download(counters.get(), counter_items), made);
}

void with_sluice(benchmark::State& state) {
  const sluice::runtime rt;
  const sluice::buffer<int> counters(rt, counter_items);
  const int made = time_trips(state, [&] {
    submit_counts(counters, 1);
    counters.wait();
  });
  require_counts(counters.to_vector(), made);
}

const registrar cases([] {
  const std::string name = "wake/" + std::to_string(host_work.count());
  add_runs(name + "/stream", trips, 1, on_stream);
  add_runs(name + "/sluice", trips, 1, with_sluice);
});

}  // namespace
}  // namespace bench::wake
