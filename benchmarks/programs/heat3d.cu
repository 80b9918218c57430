// Explicit heat conduction in a cube whose walls keep their temperatures: one kernel, and a swap.
#include "program.cuh"

namespace bench::heat3d {
namespace {

constexpr int steps = 500;
constexpr float fourier_number = 0.1f;
constexpr int block_width = 64;
constexpr int block_height = 4;
constexpr int planes_per_block = 4;
constexpr dim3 block(block_width, block_height);

__global__ void conduct(const float* __restrict__ now, float* __restrict__ next, int n) {
  const int j = global_y();
  const int k = global_x();
  if (j < 1 || j >= n - 1 || k < 1 || k >= n - 1) return;
  const int plane = n * n;
  const int first = 1 + static_cast<int>(blockIdx.z) * planes_per_block;
  for (int i = first; i < min(first + planes_per_block, n - 1); ++i) {
    const int at = i * plane + j * n + k;
    const float around = now[at - 1] + now[at + 1] + now[at - n] + now[at + n] + now[at - plane] + now[at + plane];
    next[at] = now[at] + fourier_number * (around - 6 * now[at]);
  }
}

dim3 grid_for(int n) {
  return {blocks_covering(n, block_width), blocks_covering(n, block_height), blocks_covering(n - 2, planes_per_block)};
}

void stream_loop(cudaStream_t queue, float* now, float* next, int n) {
  const dim3 grid = grid_for(n);
  for (int step = 0; step < steps; ++step) {
    conduct<<<grid, block, 0, queue>>>(now, next, n);
    std::swap(now, next);
  }
}

void sluice_loop(sluice::buffer<float> now, sluice::buffer<float> next, int n) {
  const dim3 grid = grid_for(n);
  for (int step = 0; step < steps; ++step) {
    sluice::launch({grid, block}, conduct, now, next, n);
    std::swap(now, next);
  }
}

host_loops set_up(workspace& memory, int n) {
  const auto side = static_cast<std::size_t>(n);
  const std::span now = memory.noise(side * side * side);
  const std::span next = memory.noise(side * side * side);
  const auto on_stream = [=](cudaStream_t queue) { stream_loop(queue, now.data(), next.data(), n); };
  return {.on_stream = on_stream,
          .with_sluice = [=](lender& lend) { return std::bind_front(sluice_loop, lend(now), lend(next), n); },
          .graphs = {captured(on_stream)}};
}

const registrar cases([] {
  add_program({.name = "heat3d/64", .runs = 100, .set_up = [](workspace& memory) { return set_up(memory, 64); }});
  add_program({.name = "heat3d/512", .runs = 2, .set_up = [](workspace& memory) { return set_up(memory, 512); }});
});

}  // namespace
}  // namespace bench::heat3d
