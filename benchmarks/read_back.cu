// Steps of a few kernels, after each of which the host reads four bytes. An iteration is one step.
#include "counters.cuh"

namespace bench::read_back {
namespace {

constexpr int steps = 1000;
constexpr int runs = 8;

__global__ void publish(const int* counters, volatile int* mapped) { *mapped = counters[0]; }

/// Polls until `mapped` is no longer `old`, and returns it.
int next_value(const volatile int& mapped, int old) {
  constexpr int polls_per_clock_read = 4096;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  do {
    for (int k = 0; k < polls_per_clock_read; ++k) {
      if (const int value = mapped; value != old) return value;
    }
  } while (std::chrono::steady_clock::now() < deadline);
  throw std::runtime_error("the device published nothing in time");
}

/// `step` is given the count that was read last, and returns the next.
template <std::invocable<int> Step>
void time_steps(benchmark::State& state, int kernels, const Step& step) {
  int count = 0;
  time_runs(state, steps, [&] {
    return seconds_for([&] {
      for (int k = 0; k < steps; ++k, count += kernels) require(step(count) == count + kernels, "the count read back");
    });
  });
}

struct by_hand {
  by_hand() { *pinned = 0; }

  void queue_and_publish(int kernels) const {
    queue_counts(queue.get(), counters.get(), kernels);
    publish<<<1, 1, 0, queue.get()>>>(counters.get(), pinned.get());
  }

  device_array<int> counters = zeroed_counters();
  pinned_array<int> pinned = make_pinned_array<int>(1);  // With unified addressing, it is mapped too
  stream queue = make_stream();
};

void on_stream(benchmark::State& state, int kernels) {
  const by_hand work;
  time_steps(state, kernels, [&](int /*old*/) {
    queue_counts(work.queue.get(), work.counters.get(), kernels);
    check(
        cudaMemcpyAsync(work.pinned.get(), work.counters.get(), sizeof(int), cudaMemcpyDeviceToHost, work.queue.get()));
    synchronize(work.queue.get());
    return *work.pinned;
  });
}

void on_stream_mapped(benchmark::State& state, int kernels) {
  const by_hand work;
  time_steps(state, kernels, [&](int old) {
    work.queue_and_publish(kernels);
    return next_value(*work.pinned, old);
  });
  synchronize(work.queue.get());
}

void as_graph_mapped(benchmark::State& state, int kernels) {
  const by_hand work;
  const executable step = instantiate(capture(work.queue.get(), [&] { work.queue_and_publish(kernels); }));
  time_steps(state, kernels, [&](int old) {
    check(cudaGraphLaunch(step.get(), work.queue.get()));
    return next_value(*work.pinned, old);
  });
  synchronize(work.queue.get());
}

void with_sluice(benchmark::State& state, int kernels) {
  const sluice::runtime rt;
  const sluice::buffer<int> counters(rt, counter_items);
  const sluice::buffer<int> first = counters.slice(0, 1);
  time_steps(state, kernels, [&](int /*old*/) {
    submit_counts(counters, kernels);
    return first.to_vector().front();
  });
  count_replays(state, rt);
}

void add_variant(int kernels, const char* variant, void (*way)(benchmark::State&, int)) {
  add_runs("read_back/" + std::to_string(kernels) + "/" + variant, runs, steps,
           [=](benchmark::State& state) { way(state, kernels); });
}

const registrar cases([] {
  for (const int kernels : {1, 3, 8}) {
    add_variant(kernels, "stream", on_stream);
    add_variant(kernels, "stream_mapped", on_stream_mapped);
    add_variant(kernels, "graph_mapped", as_graph_mapped);
    add_variant(kernels, "sluice", with_sluice);
  }
});

}  // namespace
}  // namespace bench::read_back
