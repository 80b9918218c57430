#include "rows.cuh"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

namespace bench {

const big_input& big_input::get() {
  static const auto* const made = [] {
    std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): every run has the same data
    std::uniform_real_distribution<float> spread(1, 9);
    std::vector<float> host(all_items);
    for (std::size_t i = 0; i < host.size(); ++i) host[i] = spread(random) + 0.02F * static_cast<float>(i >> 18U);
    auto raw = make_device_array<float>(host.size());
    check(cudaMemcpy(raw.get(), host.data(), host.size() * sizeof(float), cudaMemcpyDefault));
    check(cudaDeviceSynchronize());
    const sluice::buffer<float> data(host);
    return new big_input{.host = std::move(host), .data = data, .raw = std::move(raw)};
  }();
  return *made;
}

std::vector<index_t> uniform_offsets(int width) {
  std::vector<index_t> offsets;
  for (index_t at = 0; at <= all_items; at += width) offsets.push_back(at);
  return offsets;
}

void check_rows(const std::vector<float>& got, const std::vector<index_t>& offsets) {
  const float* x = big_input::get().host.data();
  const auto check_row = [&](std::size_t row) {
    double sum = 0;
    for (index_t i = offsets[row]; i < offsets[row + 1]; ++i) sum += std::exp(static_cast<double>(x[i]));
    require(std::abs(got[row] - std::log(sum)) < 1e-3, "a row's log-sum-exp");
  };
  for (std::size_t row = 0; row < got.size(); row += 61) check_row(row);
  check_row(got.size() / 2);
  check_row(got.size() - 1);
}

void check_total(float got) {
  static const double exact = std::accumulate(big_input::get().host.begin(), big_input::get().host.end(), 0.0);
  require(std::abs(got / exact - 1) < 1e-3, "the total");
}

void check_sorted(const std::vector<float>& got) {
  const auto bits = [](const std::vector<float>& values) {
    return std::transform_reduce(values.begin(), values.end(), std::uint64_t{0}, std::plus<>(),
                                 [](float each) { return std::uint64_t{std::bit_cast<std::uint32_t>(each)}; });
  };
  require(std::is_sorted(got.begin(), got.end()) && bits(got) == bits(big_input::get().host), "the sorted keys");
}

void check_kept(const std::vector<float>& got) {
  auto next = got.begin();
  for (const float each : big_input::get().host) {
    if (!is_kept{}(each)) continue;
    require(next != got.end() && *next == each, "a kept item");
    ++next;
  }
  require(next == got.end(), "the count of kept items");
}

void time_cub(benchmark::State& state, const std::function<cudaError_t(void*, std::size_t&, cudaStream_t)>& algorithm) {
  const stream queue = make_stream();
  std::size_t bytes = 0;
  check(algorithm(nullptr, bytes, queue.get()));
  const auto scratch = make_device_array<char>(bytes + 1);
  time_calls(
      state, [&] { check(algorithm(scratch.get(), bytes, queue.get())); },
      [&] { check(cudaStreamSynchronize(queue.get())); });
}

void add_on_gpu(const std::string& name, std::function<void(benchmark::State&)> run) {
  // A fixed count spares the slow baselines a search for one.
  constexpr int calls = 60;
  add(name, needs::gpu, std::move(run))->UseRealTime()->Iterations(calls);
}

}  // namespace bench
