// The loops by hand: streams, graphs and WHILE nodes.
#include <cooperative_groups.h>

#include <map>
#include <random>

#include "dependent_launch.cuh"
#include "grid.cuh"
#include "loops.cuh"

namespace bench {
namespace {

__device__ int item_stride() { return static_cast<int>(gridDim.x * blockDim.x); }

__device__ void smooth_all(const float* in, float* out, int count, float source) {
  for (int i = global_x(); i < count; i += item_stride()) out[i] = smoothed(in, i, count, source);
}

template <bool Early>
__global__ void smooth(const float* in, float* out, int count, float source) {
  if (Early) await_predecessor();
  smooth_all(in, out, count, source);
}

template <bool Early>
__global__ void smooth_inside(const float* in, float* out, int count, float /*source*/) {
  if (Early) await_predecessor();
  for (int i = global_x(); i < count - 1; i += item_stride()) {
    if (i > 0) out[i] = three_points(in[i - 1], in[i], in[i + 1]);
  }
}

// The side is a power of two.
template <bool Early>
__global__ void smooth_square(const float* in, float* out, int side, float /*source*/) {
  if (Early) await_predecessor();
  for (int i = side + global_x(); i < side * (side - 1); i += item_stride()) {
    const int column = i & (side - 1);
    if (column > 0 && column < side - 1) out[i] = five_points(in[i], in[i - side], in[i + side], in[i - 1], in[i + 1]);
  }
}

enum class barrier : std::uint8_t { block, cluster, grid };

template <barrier Kind>
__global__ void __launch_bounds__(1024) persistent(float* a, float* b, int count, int steps) {
  const auto sync = [] {
    if constexpr (Kind == barrier::block) __syncthreads();
    if constexpr (Kind == barrier::grid) cooperative_groups::this_grid().sync();
#if __CUDA_ARCH__ >= 900 && defined(__NVCC__)
    if constexpr (Kind == barrier::cluster) cooperative_groups::this_cluster().sync();
#endif
  };
  for (int step = 0; step < steps; ++step) {
    smooth_all(a, b, count, 0);
    sync();
    smooth_all(b, a, count, 0);
    sync();
  }
}

__global__ void count_down(cudaGraphConditionalHandle goes_on, int* left) {
  cudaGraphSetConditional(goes_on, --*left > 0 ? 1 : 0);
}

class hand_loop {
 public:
  explicit hand_loop(const loop_case& work) : work_(work), arrays_(arrays_for(work)) {}

  [[nodiscard]] cudaStream_t first() const { return queues_[0].get(); }
  void wait() const { check(cudaStreamSynchronize(first())); }

  void step(int number, bool early, bool host_joins = false) {
    const float source = work_.kind == loop_kind::two_kernels_no_source ? 0 : source_at(number);
    if (work_.kind == loop_kind::forked) return forked_step(source, early, host_joins);
    launch(first(), early, a_, b_, work_.items, source);
    launch(first(), early, b_, a_, work_.items, source);
  }

  void persist(barrier kind) const {
    const int items = work_.items;
    cudaLaunchAttribute how{};
    cudaLaunchConfig_t config{1, 1024, 0, first(), &how, kind == barrier::block ? 0U : 1U};
    if (kind == barrier::cluster) {
      how.id = cudaLaunchAttributeClusterDimension;
      how.val.clusterDim = {8, 1, 1};
      config.gridDim = 8;
      config.blockDim = static_cast<unsigned>(std::min(1024, items / 8));
    } else if (kind == barrier::grid) {
      how.id = cudaLaunchAttributeCooperative;
      how.val.cooperative = 1;
      config.gridDim = std::min(static_cast<unsigned>(items / 1024), blocks_for(1 << 30) / (items > 1 << 18 ? 4 : 8));
    }
    const std::array kernels{persistent<barrier::block>, persistent<barrier::cluster>, persistent<barrier::grid>};
    check(cudaLaunchKernelEx(&config, kernels.at(static_cast<std::size_t>(kind)), a_, b_, items, work_.steps));
  }

  [[nodiscard]] std::vector<float> result() const { return download(a_, work_.items); }

 private:
  void launch(cudaStream_t queue, bool early, const float* in, float* out, int count, float source) const {
    smooth_kernel kernel = smoothing(early);
    if (work_.kind == loop_kind::fixed_ends) kernel = early ? smooth_inside<true> : smooth_inside<false>;
    if (work_.kind == loop_kind::five_points) kernel = early ? smooth_square<true> : smooth_square<false>;
    launch_kernel(queue, early, blocks_for(count), 256, kernel, in, out, work_.side != 0 ? work_.side : count, source);
  }

  void order(std::size_t before, std::size_t after) const {
    check(cudaEventRecord(events_[before].get(), queues_[before].get()));
    check(cudaStreamWaitEvent(queues_[after].get(), events_[before].get()));
  }

  void forked_step(float source, bool early, bool host_joins) {
    const int part = work_.items / branches;
    for (std::size_t branch = 1; branch < branches && !host_joins; ++branch) order(0, branch);
    for (std::size_t branch = 0; branch < branches; ++branch) {
      float* from = a_ + branch * static_cast<std::size_t>(part);
      float* to = b_ + branch * static_cast<std::size_t>(part);
      for (int k = 0; k < kernels_in_a_branch; ++k, std::swap(from, to)) {
        launch(queues_[branch].get(), early, from, to, part, source);
      }
    }
    for (std::size_t branch = 1; branch < branches; ++branch) {
      host_joins ? check(cudaStreamSynchronize(queues_[branch].get())) : order(branch, 0);
    }
    launch(first(), false, a_, b_, work_.items, source);
    std::swap(a_, b_);
    if (host_joins) wait();
  }

  loop_case work_;
  std::shared_ptr<const loop_arrays> arrays_;
  float* a_ = arrays_->front().get();
  float* b_ = arrays_->back().get();
  std::array<stream, branches> queues_{make_stream(), make_stream(), make_stream()};
  std::array<event, branches> events_{make_event(), make_event(), make_event()};
};

void on_streams(benchmark::State& state, const loop_case& work, int wait_every, bool early) {
  hand_loop loop(work);
  const bool host_joins = work.kind == loop_kind::forked && wait_every == 1;
  const auto run = [&] {
    for (int step = 0; step < work.steps; ++step) {
      loop.step(step, early, host_joins);
      if (wait_every != 0 && !host_joins && (step + 1) % wait_every == 0) loop.wait();
    }
    loop.wait();
  };
  time_loop(state, work, run, [&] { return loop.result(); });
}

void as_graph(benchmark::State& state, const loop_case& work, bool early) {
  hand_loop loop(work);
  const int unrolled = work.kind == loop_kind::forked ? 16 : 32;
  const graph steps = capture(loop.first(), [&] {
    for (int step = 0; step < unrolled; ++step) loop.step(step, early);
  });
  const executable replay = instantiate(steps);
  const auto run = [&] {
    for (int step = 0; step < work.steps; step += unrolled) check(cudaGraphLaunch(replay.get(), loop.first()));
    loop.wait();
  };
  time_loop(state, work, run, [&] { return loop.result(); });
}

void as_while_node(benchmark::State& state, const loop_case& work, bool early) {
  hand_loop loop(work);
  const auto left = make_device_array<int>(1);
  const executable until = instantiate(capture_while(loop.first(), [&](cudaGraphConditionalHandle goes_on) {
    loop.step(0, early);
    count_down<<<1, 1, 0, loop.first()>>>(goes_on, left.get());
  }));
  const auto run = [&] {
    check(cudaMemcpyAsync(left.get(), &work.steps, sizeof(int), cudaMemcpyDefault, loop.first()));
    check(cudaGraphLaunch(until.get(), loop.first()));
    loop.wait();
  };
  time_loop(state, work, run, [&] { return loop.result(); });
}

void as_persistent(benchmark::State& state, const loop_case& work, barrier kind) {
  const hand_loop loop(work);
  const auto run = [&] {
    loop.persist(kind);
    loop.wait();
  };
  time_loop(state, work, run, [&] { return loop.result(); });
}

template <class... Choice>
void add_by_hand(const std::string& name, void (*way)(benchmark::State&, const loop_case&, Choice...), loop_case work,
                 Choice... choices) {
  add(name, needs::gpu, [=](benchmark::State& state) { way(state, work, choices...); })
      ->UseRealTime()
      ->Iterations(iterations_for(work));
}

void add_graphs(const std::string& name, const loop_case& work) {
  add_by_hand(name + "graph", as_graph, work, false);
  add_by_hand(name + "graph_pdl", as_graph, work, true);
}

const registrar on_chip_by_hand([] {
  for (const int shift : iterate_shifts) {
    const loop_case work = iterate_case(shift);
    const std::string name = case_of("iterate", shift);
    add_graphs(name, work);
    add_by_hand(name + "grid", as_persistent, work, barrier::grid);
    if (shift <= 14) add_by_hand(name + "cluster", as_persistent, work, barrier::cluster);
    if (shift <= 14) add_by_hand(name + "block", as_persistent, work, barrier::block);
  }
  for (const int shift : stencil_shifts)
    add_graphs(case_of("stencil1d", shift), {loop_kind::fixed_ends, 1 << shift, loop_steps(1 << shift)});
  for (const int side : stencil_sides) {
    add_graphs("stencil2d/" + std::to_string(side) + "/",
               {loop_kind::five_points, side * side, loop_steps(side * side), side});
  }
});

const registrar loops_by_hand([] {
  for (const int shift : loop_shifts) {
    const loop_case work{loop_kind::two_kernels, 1 << shift, loop_steps(1 << shift)};
    const std::string name = case_of("loop", shift);
    add_graphs(name, work);
    add_by_hand(name + "stream", on_streams, work, 0, false);
    add_by_hand(name + "sync_1", on_streams, work, 1, false);
    add_by_hand(name + "sync_4", on_streams, work, 4, false);
  }
  for (const int shift : launch_shifts) {
    const int items = 1 << shift;
    add_by_hand(case_of("loop_launch", shift) + "graph", as_graph, {loop_kind::two_kernels, items, loop_steps(items)},
                false);
    const loop_case work{loop_kind::two_kernels_no_source, items, loop_steps(items)};
    add_by_hand(case_of("until", shift) + "while_node", as_while_node, work, false);
    add_by_hand(case_of("until", shift) + "while_node_pdl", as_while_node, work, true);
  }
  for (const int shift : branch_shifts) {
    const loop_case work{loop_kind::forked, branches << shift, fork_steps};
    const std::string name = case_of("fork_join", shift);
    add_graphs(name, work);
    add_by_hand(name + "events", on_streams, work, 0, false);
    add_by_hand(name + "host_sync", on_streams, work, 1, false);
  }
  add_by_hand(case_of("short_loop", 14) + "stream", on_streams, {loop_kind::two_kernels, 1 << 14, short_loop_steps}, 0,
              false);
});

}  // namespace

smooth_kernel smoothing(bool early) { return early ? smooth<true> : smooth<false>; }

unsigned blocks_for(int items) {
  static const int resident = 8 * device_attribute(cudaDevAttrMultiProcessorCount);
  return static_cast<unsigned>(std::min((items + 255) / 256, resident));
}

std::vector<float> loop_input(int items) {
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): runs repeat
  std::uniform_real_distribution<float> between(-1, 1);
  std::vector<float> values(static_cast<std::size_t>(items));
  for (float& each : values) each = between(random);
  return values;
}

std::shared_ptr<const loop_arrays> arrays_for(const loop_case& work) {
  static std::map<int, std::shared_ptr<const loop_arrays>> shared;
  const std::vector<float> input = loop_input(work.items);
  std::shared_ptr<const loop_arrays> own;
  std::shared_ptr<const loop_arrays>& arrays = work.shares_arrays ? shared[work.items] : own;
  if (!arrays) {
    arrays = std::make_shared<loop_arrays>(
        loop_arrays{make_device_array<float>(input.size()), make_device_array<float>(input.size())});
  }
  for (const device_array<float>& each : *arrays) {
    check(cudaMemcpy(each.get(), input.data(), input.size() * sizeof(float), cudaMemcpyDefault));
  }
  check(cudaDeviceSynchronize());
  return arrays;
}

void time_loop(benchmark::State& state, const loop_case& work, const std::function<void()>& run,
               const std::function<std::vector<float>()>& fetch) {
  run();
  loop_case apart = work;
  apart.shares_arrays = false;  // Or the result would be compared with itself
  hand_loop plain(apart);
  for (int step = 0; step < work.steps; ++step) plain.step(step, false);
  plain.wait();
  require(fetch() == plain.result(), "the bits of one stream");
  for (int k = 0; k < 3; ++k) run();  // `iterate` times its ways in its first runs
  while (state.KeepRunningBatch(work.steps)) run();
}

}  // namespace bench
