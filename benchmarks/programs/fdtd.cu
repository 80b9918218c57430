// Yee's finite-difference time-domain scheme, for a transverse magnetic wave in a square metal box. The value of the
// source in its middle changes at each step.
#include <cmath>

#include "program.cuh"

namespace bench::fdtd {
namespace {

constexpr int steps = 500;
constexpr float courant = 0.5f;
constexpr int block_width = 64;
constexpr int block_height = 4;
constexpr dim3 block(block_width, block_height);

__global__ void update_hx(const float* ez, float* hx, int n) {
  const int at = global_y() * n + global_x();
  if (global_y() < n - 1 && global_x() < n) hx[at] -= courant * (ez[at + n] - ez[at]);
}

__global__ void update_hy(const float* ez, float* hy, int n) {
  const int at = global_y() * n + global_x();
  if (global_y() < n && global_x() < n - 1) hy[at] += courant * (ez[at + 1] - ez[at]);
}

__global__ void update_ez(const float* hx, const float* hy, float* ez, int n, float source) {
  const int i = global_y();
  const int j = global_x();
  if (i < 1 || i >= n - 1 || j < 1 || j >= n - 1) return;
  const int at = i * n + j;
  const float curl = (hy[at] - hy[at - 1]) - (hx[at] - hx[at - n]);
  ez[at] += courant * curl + (i == n / 2 && j == n / 2 ? source : 0);
}

float sine_wave(int step) { return std::sin(0.15f * static_cast<float>(step)); }

dim3 grid_for(int n) { return {blocks_covering(n, block_width), blocks_covering(n, block_height)}; }

void stream_loop(cudaStream_t queue, float* hx, float* hy, float* ez, int n) {
  const dim3 grid = grid_for(n);
  for (int step = 0; step < steps; ++step) {
    update_hx<<<grid, block, 0, queue>>>(ez, hx, n);
    update_hy<<<grid, block, 0, queue>>>(ez, hy, n);
    update_ez<<<grid, block, 0, queue>>>(hx, hy, ez, n, sine_wave(step));
  }
}

void sluice_loop(const sluice::buffer<float>& hx, const sluice::buffer<float>& hy, const sluice::buffer<float>& ez,
                 int n) {
  const dim3 grid = grid_for(n);
  for (int step = 0; step < steps; ++step) {
    sluice::launch({grid, block}, update_hx, ez, hx, n);
    sluice::launch({grid, block}, update_hy, ez, hy, n);
    sluice::launch({grid, block}, update_ez, hx, hy, ez, n, sine_wave(step));
  }
}

/// The two magnetic fields are updated side by side.
graph forked_graph(cudaStream_t queue, float* hx, float* hy, float* ez, int n) {
  const dim3 grid = grid_for(n);
  const stream side = make_stream();
  const event reached = make_event();
  const auto order = [&](cudaStream_t before, cudaStream_t after) {
    check(cudaEventRecord(reached.get(), before));
    check(cudaStreamWaitEvent(after, reached.get()));
  };
  return capture(queue, [&] {
    for (int step = 0; step < steps; ++step) {
      order(queue, side.get());
      update_hx<<<grid, block, 0, queue>>>(ez, hx, n);
      update_hy<<<grid, block, 0, side.get()>>>(ez, hy, n);
      order(side.get(), queue);
      update_ez<<<grid, block, 0, queue>>>(hx, hy, ez, n, sine_wave(step));
    }
  });
}

host_loops set_up(workspace& memory, int n) {
  const auto side = static_cast<std::size_t>(n);
  const std::span hx = memory.zeros<float>(side * side);
  const std::span hy = memory.zeros<float>(side * side);
  const std::span ez = memory.zeros<float>(side * side);
  const auto on_stream = [=](cudaStream_t queue) { stream_loop(queue, hx.data(), hy.data(), ez.data(), n); };
  const auto forked = [=](cudaStream_t queue) { return forked_graph(queue, hx.data(), hy.data(), ez.data(), n); };
  return {.on_stream = on_stream,
          .with_sluice = [=](lender& lend) { return std::bind_front(sluice_loop, lend(hx), lend(hy), lend(ez), n); },
          .graphs = {captured(on_stream), forked}};  // A fork and a join may cost more than they save
}

const registrar cases([] {
  add_program({.name = "fdtd/256", .runs = 40, .set_up = [](workspace& memory) { return set_up(memory, 256); }});
  add_program({.name = "fdtd/2048", .runs = 8, .set_up = [](workspace& memory) { return set_up(memory, 2048); }});
});

}  // namespace
}  // namespace bench::fdtd
