// What it costs to order tasks on slices of one buffer, while a gate keeps them all pending.

#include <malloc.h>

#include <future>

#include "bench.hpp"
#include "task/task.hpp"

namespace bench {
namespace {

using ints = sluice::buffer<int>;

struct write_slot {
  SLUICE_FN void operator()(index_t i, view<int> x) const { ++x[i]; }
};

struct note_last {
  SLUICE_FN void operator()(index_t /*i*/, view<const int> x, int* seen) const { *seen = x[x.size() - 1]; }
};

/// Task `t` adds 1 to the last element of a slice, or notes that element.
struct step {
  bool writes;
  index_t first;
  index_t last;
};

/// For a buffer of `half` elements, and twice as many tasks.
using access_pattern = step (*)(index_t t, index_t half);

step slot(index_t i) { return {.writes = true, .first = i, .last = i + 1}; }
step reader(index_t first, index_t last) {
  return {.writes = false, .first = std::max<index_t>(first, 0), .last = last};
}

constexpr std::pair<const char*, access_pattern> patterns[] = {
    {"readers_then_writers", [](index_t t, index_t half) { return t < half ? reader(0, half) : slot(t - half); }},
    {"writers_then_readers", [](index_t t, index_t half) { return t < half ? slot(t) : reader(0, half); }},
    {"append", [](index_t t, index_t half) { return t % 2 == 0 ? slot(t / 2) : reader(0, half); }},
    {"prefix", [](index_t t, index_t /*half*/) { return t % 2 == 0 ? slot(t / 2) : reader(0, t / 2 + 1); }},
    {"sliding_window",
     [](index_t t, index_t half) { return t % 2 == 0 ? slot(t / 2) : reader(t / 2 - half / 8, t / 2 + 1); }},
    {"alternating_halves", [](index_t t, index_t half) {
       return t % 2 == 0 ? slot(t / 2) : (t % 4 == 1 ? reader(0, half / 2) : reader(half / 2, half));
     }}};

double heap_bytes() {
  const auto heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

struct cost {
  double seconds;
  double bytes;
};

/// From the first call until the dispatcher has ordered the last task.
cost submit_behind_gate(const sluice::runtime& rt, access_pattern next, index_t tasks) {
  const ints x(rt, tasks / 2);
  const ints seen(rt, tasks);
  std::promise<void> opened;
  sluice::on_host([gate = opened.get_future()] { gate.wait(); }, sluice::also(x));
  static_cast<void>(rt.stats());
  const double before = heap_bytes();
  const double seconds = seconds_for([&] {
    for (index_t t = 0; t < tasks; ++t) {
      const step now = next(t, x.size());
      const ints part = x.slice(now.first, now.last - now.first);
      now.writes ? sluice::for_each(1, write_slot{}, part) : sluice::for_each(1, note_last{}, part, seen.slice(t, 1));
    }
    static_cast<void>(rt.stats());
  });
  const double bytes = heap_bytes() - before;
  opened.set_value();

  std::vector<int> plain(static_cast<std::size_t>(x.size()));
  std::vector<int> expected;
  for (index_t t = 0; t < tasks; ++t) {
    const step now = next(t, x.size());
    int& element = plain[static_cast<std::size_t>(now.last - 1)];
    expected.push_back(now.writes ? (++element, 0) : element);
  }
  require(seen.to_vector() == expected && x.to_vector() == plain, "the order of the tasks");
  return {.seconds = seconds, .bytes = bytes};
}

void hazards(benchmark::State& state, access_pattern next, index_t tasks) {
  const sluice::runtime_options unlimited{.pending_limit = 2 * tasks};
  // Records are kept for reuse by any runtime, so after this run they are counted by their size.
  submit_behind_gate(sluice::runtime(unlimited), next, tasks);
  const sluice::runtime rt(unlimited);
  const double tracking = submit_behind_gate(rt, next, tasks).bytes / static_cast<double>(tasks);
  state.counters["bytes"] = tracking + sizeof(sluice::detail::task);
  while (state.KeepRunningBatch(tasks)) state.SetIterationTime(submit_behind_gate(rt, next, tasks).seconds);
}

const registrar all_hazards([] {
  for (const auto& [name, next] : patterns) {
    for (const index_t tasks : {1000, 10'000, 100'000}) {
      add("hazards/" + std::string(name) + "/" + std::to_string(tasks) + "/sluice", needs::nothing,
          [pattern = next, tasks](benchmark::State& state) { hazards(state, pattern, tasks); })
          ->UseManualTime()
          ->Iterations(std::max<index_t>(100'000, 3 * tasks));
    }
  }
});

}  // namespace
}  // namespace bench
