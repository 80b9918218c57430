// A copy from a GPU's runtime to the CPU's.
#include "bench.hpp"
#include "cuda_handles.cuh"

namespace bench {
namespace {

constexpr std::size_t crossing_bytes = 64 << 20;

void across_runtimes(benchmark::State& state) {
  const sluice::runtime cpu({.device = sluice::device::cpu});
  const sluice::buffer<char> from(crossing_bytes);
  const sluice::buffer<char> to(cpu, crossing_bytes);
  sluice::fill(from, 7);
  const auto cross = [&] {
    sluice::copy(from, to);
    to.wait();
  };
  cross();
  require(std::ranges::count(to.to_vector(), 7) == to.size(), "the copy");
  for ([[maybe_unused]] auto each : state) cross();
}

void to_pinned_memory(benchmark::State& state) {
  const auto from = make_device_array<char>(crossing_bytes);
  const auto to = make_pinned_array<char>(crossing_bytes);
  for ([[maybe_unused]] auto each : state)
    check(cudaMemcpy(to.get(), from.get(), crossing_bytes, cudaMemcpyDeviceToHost));
}

const registrar crossings([] {
  add("across/64MiB/sluice", needs::gpu, across_runtimes)->UseRealTime()->Iterations(100);
  add("across/64MiB/pinned", needs::gpu, to_pinned_memory)->UseRealTime()->Iterations(100);
});

}  // namespace
}  // namespace bench
