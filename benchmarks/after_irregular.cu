// A loop in a new runtime: after work that has no pattern, and with nothing before it. An iteration is the whole loop.
#include <algorithm>
#include <array>
#include <random>

#include "grid.cuh"
#include "timed_runs.cuh"

namespace bench::after_irregular {
namespace {

constexpr int items = 1 << 14;
constexpr int block = 256;
constexpr std::size_t arrays = 16;
constexpr std::size_t irregular_tasks = 10'000;
constexpr std::size_t looping_tasks = 1200;
constexpr std::size_t tasks_in_a_step = 3;
constexpr int runs = 8;

/// Tasks that are lost or out of order change the result.
SLUICE_FN unsigned mixed(unsigned salt, unsigned from, unsigned to) {
  return to * (2 * salt + 3) + (from ^ (from >> 7U)) + 1;
}

template <unsigned Salt>
__global__ void mix(const unsigned* from, unsigned* to, int count) {
  if (const int i = global_x(); i < count) to[i] = mixed(Salt, from[i], to[i]);
}

const std::array kernels{mix<0>, mix<1>, mix<2>, mix<3>, mix<4>, mix<5>, mix<6>, mix<7>};

struct task {
  std::size_t kernel;
  std::size_t from;
  std::size_t to;
  int count;
};

std::vector<task> random_tasks(std::size_t count) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): runs repeat
  std::vector<task> tasks(count);
  for (task& each : tasks) {
    each.kernel = random() % kernels.size();
    each.from = random() % arrays;
    each.to = (each.from + 1 + random() % (arrays - 1)) % arrays;
    each.count = 1 + static_cast<int>(random() % items);
  }
  return tasks;
}

std::vector<task> loop_tasks() {
  std::vector<task> tasks(looping_tasks);
  for (std::size_t k = 0; k < looping_tasks; ++k) {
    const std::size_t place = k % tasks_in_a_step;
    tasks[k] = {.kernel = place, .from = place, .to = (place + 1) % tasks_in_a_step, .count = items};
  }
  return tasks;
}

void run_serially(const std::vector<task>& tasks, std::vector<std::vector<unsigned>>& data) {
  for (const task& each : tasks) {
    const unsigned* from = data[each.from].data();
    unsigned* to = data[each.to].data();
    std::transform(from, from + each.count, to, to,
                   [salt = static_cast<unsigned>(each.kernel)](unsigned a, unsigned b) { return mixed(salt, a, b); });
  }
}

void submit(const std::vector<task>& tasks, const std::vector<sluice::buffer<unsigned>>& data) {
  for (const task& each : tasks) {
    sluice::launch({blocks_covering(each.count, block), block}, kernels[each.kernel], data[each.from], data[each.to],
                   each.count);
  }
}

void time_loop_after(std::size_t tasks_before, benchmark::State& state) {
  const std::vector<task> before = random_tasks(tasks_before);
  const std::vector<task> loop = loop_tasks();
  std::vector expected(arrays, std::vector<unsigned>(items));
  run_serially(before, expected);
  run_serially(loop, expected);

  time_runs(state, 1, [&] {
    const sluice::runtime rt;
    std::vector<sluice::buffer<unsigned>> data;
    while (data.size() < arrays) data.emplace_back(rt, items);
    submit(before, data);
    rt.wait();
    const index_t replayed_before = rt.stats().replayed_tasks;
    const double seconds = seconds_for([&] {
      submit(loop, data);
      rt.wait();
    });
    state.counters["replayed"] = static_cast<double>(rt.stats().replayed_tasks - replayed_before) / looping_tasks;
    for (std::size_t k = 0; k < arrays; ++k) require(data[k].to_vector() == expected[k], "the serial result");
    return seconds;
  });
}

const registrar cases([] {
  add_runs("after_irregular/2^14/fresh", runs, 1, std::bind_front(time_loop_after, 0));
  add_runs("after_irregular/2^14/sluice", runs, 1, std::bind_front(time_loop_after, irregular_tasks));
});

}  // namespace
}  // namespace bench::after_irregular
