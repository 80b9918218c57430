// The loops as a user of Sluice writes them.
#include <random>
#include <sluice/loop/repeat_until.hpp>

#include "cuda_handles.cuh"
#include "loops.cuh"

namespace bench {
namespace {

using sluice::buffer;

// With `int`, this is the hand-written kernels' own arithmetic.
template <std::integral Index>
struct smooth_by {
  SLUICE_FN void operator()(Index i, view<const float> in, view<float> out, float source) const {
    out[i] = smoothed(in.data(), i, static_cast<Index>(in.size()), source);
  }
};
using smooth_item = smooth_by<int>;

struct smooth_and_test {
  SLUICE_FN void operator()(index_t i, view<const float> in, view<float> out, index_t step, index_t steps,
                            bool& done) const {
    out[i] = smoothed(in.data(), i, in.size(), 0.0f);
    if (i == 0) done = step + 1 == steps;
  }
};

class sluice_loop {
 public:
  sluice_loop(const sluice::runtime& rt, const loop_case& work)
      : work_(work), a_(rt, loop_input(work.items)), b_(rt, work.items), done_(rt) {}

  template <std::integral Index = int>
  void with_for_each() {
    for (int step = 0; step < work_.steps; ++step) {
      for (int k = 0; k < 2; ++k, std::swap(a_, b_))
        sluice::for_each(a_.size(), smooth_by<Index>{}, a_, b_, source_at(step));
    }
  }

  void with_launch() {
    for (int step = 0; step < work_.steps; ++step) {
      for (int k = 0; k < 2; ++k, std::swap(a_, b_)) {
        sluice::launch({blocks_for(work_.items), 256}, smoothing(false), a_, b_, work_.items, source_at(step));
      }
    }
  }

  void forked() {
    const index_t part = work_.items / branches;
    for (int step = 0; step < work_.steps; ++step, std::swap(a_, b_)) {
      for (index_t branch = 0; branch < branches; ++branch) {
        buffer<float> from = a_.slice(branch * part, part);
        buffer<float> to = b_.slice(branch * part, part);
        for (int k = 0; k < kernels_in_a_branch; ++k, std::swap(from, to)) {
          sluice::for_each(part, smooth_item{}, from, to, source_at(step));
        }
      }
      sluice::for_each(a_.size(), smooth_item{}, a_, b_, source_at(step));
    }
  }

  void until() {
    sluice::repeat_until(done_, 1'000'000, [&](const sluice::scalar<index_t>& step) {
      sluice::for_each(a_.size(), smooth_item{}, a_, b_, 0.0f);
      sluice::for_each(a_.size(), smooth_and_test{}, b_, a_, step, work_.steps, done_);
    });
  }

  [[nodiscard]] const buffer<float>& result() const { return a_; }

 private:
  loop_case work_;
  buffer<float> a_;
  buffer<float> b_;
  sluice::scalar<bool> done_;
};

void add_loop(const std::string& name, loop_case work, void (sluice_loop::*way)(),
              const sluice::runtime_options& options = {}) {
  const auto measure = [=](benchmark::State& state) {
    const sluice::runtime rt(options);
    sluice_loop loop(rt, work);
    const auto run = [&] {
      (loop.*way)();
      loop.result().wait();
    };
    time_loop(state, work, run, [&] { return loop.result().to_vector(); });
    const sluice::runtime_stats totals = rt.stats();
    state.counters["replayed"] = static_cast<double>(totals.replayed_tasks) / static_cast<double>(totals.tasks);
    state.counters["graphs"] = static_cast<double>(totals.graphs_built);
  };
  add(name, needs::gpu, measure)->UseRealTime()->Iterations(iterations_for(work));
}

void million_steps(benchmark::State& state) {
  constexpr int tenths = 10;
  const loop_case tenth{loop_kind::two_kernels, 1 << 14, 100'000};
  sluice_loop loop(sluice::default_runtime(), tenth);
  while (state.KeepRunningBatch(std::int64_t{tenths} * tenth.steps)) {
    for (int part = 1; part <= tenths; ++part) {
      loop.with_for_each();
      if (part != 2 && part != tenths) continue;
      std::size_t free = 0;
      std::size_t total = 0;
      check(cudaMemGetInfo(&free, &total));
      const std::string when = part == 2 ? "_at_200k" : "_at_1m";
      state.counters["host_mib" + when] = resident_mib();
      state.counters["device_mib" + when] = static_cast<double>((total - free) >> 20U);
    }
    loop.result().wait();
  }
}

// Tasks whose sizes never repeat: in one chain, or in so many that they share launches.
void never_repeating(benchmark::State& state, int chains, bool replay) {
  constexpr int tasks = 50'000;
  constexpr index_t longest = 1024;
  const sluice::runtime rt({.replay = replay});
  std::vector<buffer<float>> data;
  while (std::ssize(data) < index_t{2} * chains) data.emplace_back(rt, longest);
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): runs repeat
  const auto run = [&] {
    for (int k = 0; k < tasks; ++k) {
      const auto pair = 2 * static_cast<std::size_t>(k % chains);
      sluice::for_each(1 + random() % longest, smooth_item{}, data[pair], data[pair + 1], 1.0f);
    }
    rt.wait();
  };
  run();
  while (state.KeepRunningBatch(tasks)) run();
  require(data[1].to_vector()[0] == 1, "the work that never repeats");
}

void add_sluice_loops() {
  for (const int shift : loop_shifts) {
    add_loop(case_of("loop", shift) + "sluice", {loop_kind::two_kernels, 1 << shift, loop_steps(1 << shift)},
             &sluice_loop::with_for_each<int>);
    add_loop(case_of("loop", shift) + "sluice_index_t", {loop_kind::two_kernels, 1 << shift, loop_steps(1 << shift)},
             &sluice_loop::with_for_each<index_t>);
  }
  for (const int shift : launch_shifts) {
    const int items = 1 << shift;
    add_loop(case_of("loop_launch", shift) + "sluice", {loop_kind::two_kernels, items, loop_steps(items)},
             &sluice_loop::with_launch);
    add_loop(case_of("until", shift) + "sluice", {loop_kind::two_kernels_no_source, items, loop_steps(items)},
             &sluice_loop::until);
  }
  for (const int shift : branch_shifts) {
    add_loop(case_of("fork_join", shift) + "sluice", {loop_kind::forked, branches << shift, fork_steps},
             &sluice_loop::forked);
  }
  for (const bool spills : {true, false}) {
    add_loop(case_of("spill_off", 20) + (spills ? "sluice" : "off"),
             {loop_kind::two_kernels, 1 << 20, loop_steps(1 << 20)}, &sluice_loop::with_for_each<int>,
             {.memory_limit = index_t{4} << 30, .spill = spills});
  }
  const loop_case brief{loop_kind::two_kernels, 1 << 14, short_loop_steps};
  add_loop(case_of("short_loop", 14) + "sluice", brief, &sluice_loop::with_for_each<int>);
  add_loop(case_of("short_loop", 14) + "sluice_no_replay", brief, &sluice_loop::with_for_each<int>, {.replay = false});
  add_loop(case_of("short_loop", 14) + "sluice_until", {loop_kind::two_kernels_no_source, 1 << 14, short_loop_steps},
           &sluice_loop::until);
  add(case_of("million_steps", 14) + "sluice", needs::gpu, million_steps)->UseRealTime()->Iterations(1)->Repetitions(1);
  for (const int chains : {1, 1000}) {
    for (const bool replay : {true, false}) {
      add("never_repeats/" + std::to_string(chains) + (replay ? "/sluice" : "/sluice_no_replay"), needs::gpu,
          [=](benchmark::State& state) { never_repeating(state, chains, replay); })
          ->UseRealTime()
          ->Iterations(chains == 1 ? 100'000 : 1'000'000);
    }
  }
}

const registrar loops_with_sluice(add_sluice_loops);

}  // namespace
}  // namespace bench
