// FFTs by hand, and the link on its own.
#include <cmath>
#include <deque>
#include <random>
#include <thread>

#include "cuda_handles.cuh"
#include "fft.hpp"
#include "stream_plan.hpp"

namespace bench {
namespace {

constexpr index_t signal_points = (index_t{512} << 20) / sizeof(point);
constexpr auto most_points = static_cast<std::size_t>(signal_points + fft_lengths.back());

std::deque<stream_plan> make_plans(int count, index_t length, index_t batch) {
  std::deque<stream_plan> plans;
  while (std::ssize(plans) < count) plans.emplace_back(length, batch);
  return plans;
}

void round_robin(benchmark::State& state, index_t length, bool is_pinned, int streams, index_t batch) {
  const host_signals data = host_signals::of(length, is_pinned);
  std::deque<stream_plan> plans = make_plans(streams, length, batch);
  const auto each = static_cast<std::size_t>(length * batch);
  time_transforms(state, data, length, [&] {
    for (std::size_t first = 0; first < data.in.size(); first += each) {
      plans[first / each % plans.size()].host_to_host(data.in.subspan(first, std::min(each, data.in.size() - first)),
                                                      &data.out[first]);
    }
    check(cudaDeviceSynchronize());
  });
}

void link_alone(benchmark::State& state, index_t length) {
  const host_signals data = host_signals::of(length, true);
  const std::array on_device{make_device_array<point>(data.in.size()), make_device_array<point>(data.in.size())};
  const std::array queues{make_stream(), make_stream()};
  const auto run = [&] {
    check(
        cudaMemcpyAsync(on_device[0].get(), data.in.data(), data.in.size_bytes(), cudaMemcpyDefault, queues[0].get()));
    check(
        cudaMemcpyAsync(data.out.data(), on_device[1].get(), data.in.size_bytes(), cudaMemcpyDefault, queues[1].get()));
    check(cudaDeviceSynchronize());
  };
  run();
  while (state.KeepRunning()) run();
  state.SetBytesProcessed(state.iterations() * static_cast<index_t>(data.in.size_bytes()));
}

// What staging costs the CPU alone: twelve threads move the data into and out of pinned slabs, with no GPU.
void host_copies(benchmark::State& state, index_t length) {
  constexpr std::size_t threads = 12;
  constexpr std::size_t slab = (1 << 20) / sizeof(point);
  const host_signals data = host_signals::of(length, false);
  const auto slabs = make_pinned_array<point>(2 * threads * slab);
  const auto copy_share = [&](std::size_t thread) {
    point* own = slabs.get() + 2 * thread * slab;
    for (std::size_t first = thread * slab; first < data.in.size(); first += threads * slab) {
      const std::size_t count = std::min(slab, data.in.size() - first);
      std::copy_n(&data.in[first], count, own);
      std::copy_n(own + slab, count, &data.out[first]);
    }
  };
  while (state.KeepRunning()) {
    std::vector<std::jthread> pool;
    while (pool.size() < threads) pool.emplace_back(copy_share, pool.size());
  }
  state.SetBytesProcessed(state.iterations() * static_cast<index_t>(data.in.size_bytes()));
}

void on_the_device(benchmark::State& state, index_t length, index_t count, int streams, index_t batch, int rounds) {
  const host_signals all = host_signals::of(length, true);
  const auto points = static_cast<std::size_t>(length * count);
  const host_signals data{all.in.first(points), all.out.first(points)};
  const auto in = make_device_array<point>(points);
  const auto out = make_device_array<point>(points);
  check(cudaMemcpy(in.get(), data.in.data(), data.in.size_bytes(), cudaMemcpyDefault));
  const std::deque<stream_plan> plans = make_plans(streams, length, batch);
  const auto run = [&] {
    for (int round = 0; round < rounds; ++round) {
      for (index_t k = 0; k < count; k += batch) {
        plans[static_cast<std::size_t>(k % streams)].on_device(in.get() + k * length, out.get() + k * length);
      }
    }
    check(cudaDeviceSynchronize());
  };
  time_transforms(state, data, length, run,
                  [&] { check(cudaMemcpy(data.out.data(), out.get(), data.in.size_bytes(), cudaMemcpyDefault)); });
}

const registrar ffts_by_hand([] {
  for (const index_t length : fft_lengths) {
    for (const bool is_pinned : {true, false}) {
      const std::string name = (is_pinned ? "fft_pinned/" : "fft_pageable/") + std::to_string(length) + "/";
      const index_t batch = std::max<index_t>(1'000'000 / length, 1);
      add_fft(name + "link", [=](benchmark::State& state) { link_alone(state, length); });
      add_fft(
          name + "hand_batched", [=](benchmark::State& state) { round_robin(state, length, is_pinned, 4, batch); },
          is_pinned ? 10 : 1);
      add_fft(
          name + "plan_per_stream", [=](benchmark::State& state) { round_robin(state, length, is_pinned, 3, 1); }, 1);
    }
  }
  add_fft("fft_pageable/5000/host_copies", [](benchmark::State& state) { host_copies(state, slice_length); });
  add_fft("fft_slices/5000/plan_per_stream",
          [](benchmark::State& state) { on_the_device(state, slice_length, slice_count, 3, 1, 1); });
  add_fft("fft_slices/5000/hand_batched",
          [](benchmark::State& state) { on_the_device(state, slice_length, slice_count, 1, slice_count, 1); });
  constexpr index_t large_count = signal_points / large_length;
  add_fft("fft_device/4096/cufft", [](benchmark::State& state) {
    const int rounds = calls_per_batch;
    on_the_device(state, large_length, large_count, 1, large_count, rounds);
  });
});

}  // namespace

host_signals host_signals::of(index_t length, bool is_pinned) {
  static std::vector<point> pageable = [] {
    std::vector<point> both(2 * most_points);
    std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): runs repeat
    const auto next = [&] { return static_cast<float>(random() % 2001) / 1000 - 1; };
    for (point& each : std::span(both).first(most_points)) each = {next(), next()};
    return both;
  }();
  static point* const pinned = [] {
    point* both = make_pinned_array<point>(2 * most_points).release();
    std::copy_n(pageable.data(), most_points, both);
    return both;
  }();
  point* first = is_pinned ? pinned : pageable.data();
  const auto points = static_cast<std::size_t>((signal_points + length - 1) / length * length);
  return {{first, points}, {first + most_points, points}};
}

void time_transforms(benchmark::State& state, const host_signals& data, index_t length,
                     const std::function<void()>& run, const std::function<void()>& fetch) {
  const auto each = static_cast<std::size_t>(length);
  for (std::size_t first = 0; first < data.out.size(); first += each)
    data.out[first].re = data.out[first + each - 1].im = NAN;
  run();
  sluice::default_runtime().wait();  // For plans that are still being made
  if (fetch) fetch();
  for (std::size_t first = 0; first < data.in.size(); first += each) {
    double sum = 0;
    for (const point& z : data.in.subspan(first, each)) sum += z.re;
    require(std::abs(data.out[first].re - sum) < 0.01, "the first bin of a transform");
    require(std::isfinite(data.out[first + each - 1].im), "the last bin of a transform");
  }
  while (state.KeepRunning()) run();
  state.SetBytesProcessed(state.iterations() * static_cast<index_t>(data.in.size_bytes()));
}

void add_fft(const std::string& name, std::function<void(benchmark::State&)> body, int iterations) {
  add(name, needs::gpu, std::move(body))->UseRealTime()->Iterations(iterations);
}

}  // namespace bench
