// How long a small job takes while another thread keeps the queue full.
#include <algorithm>
#include <thread>

#include "bench.hpp"

namespace bench {
namespace {

struct count_up {
  SLUICE_FN void operator()(index_t i, view<int> x) const { x[i] += 1; }
};

// The flood's tasks take 16 buffers in turn, so that it has work for every lane.
void small_jobs_beside(benchmark::State& state, index_t flood_items) {
  const sluice::runtime rt;
  const std::vector<int> ones(1024, 1);
  std::vector<double> milliseconds;
  {
    const std::jthread flood([&](const std::stop_token& stop) {
      std::vector<sluice::buffer<int>> data;
      while (data.size() < 16) data.emplace_back(rt, flood_items);
      for (std::size_t k = 0; flood_items != 0 && !stop.stop_requested(); ++k) {
        sluice::for_each(flood_items, count_up{}, data[k % data.size()]);
      }
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    while (state.KeepRunning()) {
      int answer = 0;
      milliseconds.push_back(1e3 * seconds_for([&] {
                               const sluice::buffer<int> x(rt, ones);
                               sluice::for_each(x.size(), count_up{}, x);
                               answer = x.to_vector().back();
                             }));
      require(answer == 2, "the small job");
    }
  }
  rt.wait();
  std::ranges::sort(milliseconds);
  state.counters["median_ms"] = milliseconds[milliseconds.size() / 2];
  state.counters["p99_ms"] = milliseconds[milliseconds.size() * 99 / 100];
  state.counters["worst_ms"] = milliseconds.back();
}

const registrar floods([] {
  for (const index_t items : {0, 1 << 10, 1 << 20}) {
    add("flood/" + std::to_string(items) + "/sluice", needs::nothing,
        [=](benchmark::State& state) { small_jobs_beside(state, items); })
        ->UseRealTime()
        ->Iterations(500);
  }
});

}  // namespace
}  // namespace bench
