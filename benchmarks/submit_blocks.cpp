// What a task on three of 10,000 tiles of one matrix costs its caller and the dispatcher. An iteration is one task.
#include <future>

#include "bench.hpp"

namespace bench::submit_blocks {
namespace {

constexpr index_t across = 100;
constexpr index_t side = 64;
constexpr index_t burst = 20'000;

struct add_corners {
  SLUICE_FN void operator()(index_t /*i*/, const unsigned* a, const unsigned* b, unsigned* c) const {
    *c += *a + *b + 1;
  }
};

/// As in the updates of a factorisation.
struct tiles_of {
  explicit tiles_of(index_t task) : i(task / across % across), j(task % across), k(task / across / across + 7) {}
  index_t i;
  index_t j;
  index_t k;
};

// A gate keeps the tasks pending, so that every conflict is an edge. The dispatcher's figure lasts from the first call
// until it has ordered the last task, and so is no less than its own time.
void submit(benchmark::State& state) {
  const sluice::runtime rt({.pending_limit = 2 * burst});
  const sluice::buffer<unsigned, 2> all(rt, {across * side, across * side});
  const auto tile = [&](index_t i, index_t j) {
    return all.block({i * side, (i + 1) * side}, {j * side, (j + 1) * side});
  };
  std::vector<unsigned> expected(across * across);
  const auto corner = [&](index_t i, index_t j) { return &expected[static_cast<std::size_t>(i * across + j)]; };
  const auto run_burst = [&] {
    std::promise<void> opened;
    sluice::on_host([gate = opened.get_future()] { gate.wait(); }, sluice::also(all));
    static_cast<void>(rt.stats());
    const double calling = seconds_for([&] {
      for (index_t task = 0; task < burst; ++task) {
        const auto [i, j, k] = tiles_of(task);
        sluice::for_each(1, add_corners{}, tile(i, k), tile(k, j), tile(i, j));
      }
    });
    const double catching_up = seconds_for([&] { static_cast<void>(rt.stats()); });
    opened.set_value();
    for (index_t task = 0; task < burst; ++task) {
      const auto [i, j, k] = tiles_of(task);
      add_corners{}(0, corner(i, k), corner(k, j), corner(i, j));
    }
    rt.wait();
    return std::pair(calling, calling + catching_up);
  };
  run_burst();
  double ordering = 0;
  while (state.KeepRunningBatch(burst)) {
    const auto [caller, dispatcher] = run_burst();
    state.SetIterationTime(caller);
    ordering += dispatcher;
  }
  state.counters["dispatcher_us"] = 1e6 * ordering / static_cast<double>(state.iterations());
  const auto corners = all.reshape(across, side, across, side).block({0, across}, {0, 1}, {0, across}, {0, 1});
  require(corners.to_vector() == expected, "the order of the tasks");
}

const registrar cases([] {
  add("submit_blocks/10000/sluice", needs::nothing, submit)->UseManualTime()->Iterations(10 * burst);
});

}  // namespace
}  // namespace bench::submit_blocks
