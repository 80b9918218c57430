// Right-looking blocked LU factorisation, in place and without pivoting. Its grids shrink at each step.
#include <random>

#include "program.cuh"

namespace bench::lu {
namespace {

constexpr int tile = 16;
constexpr dim3 block(tile, tile);

/// Where this thread's element of a tile is.
__device__ int element_of(int tile_row, int tile_column, int n) {
  return (tile_row * tile + static_cast<int>(threadIdx.y)) * n + tile_column * tile + static_cast<int>(threadIdx.x);
}

__global__ void factor_diagonal(float* a, int n, int k) {
  __shared__ float own[tile][tile];
  const unsigned i = threadIdx.y;
  const unsigned j = threadIdx.x;
  own[i][j] = a[element_of(k, k, n)];
  for (unsigned p = 0; p + 1 < tile; ++p) {
    __syncthreads();
    if (i > p && j == p) own[i][j] /= own[p][p];
    __syncthreads();
    if (i > p && j > p) own[i][j] -= own[i][p] * own[p][j];
  }
  a[element_of(k, k, n)] = own[i][j];
}

/// The first row of blocks solves for the tiles of U right of the diagonal, and the second for those of L below it.
__global__ void solve_panels(float* a, int n, int k) {
  __shared__ float diagonal[tile][tile];
  __shared__ float own[tile][tile];
  const unsigned i = threadIdx.y;
  const unsigned j = threadIdx.x;
  const bool is_upper = blockIdx.y == 0;
  const int other = k + 1 + static_cast<int>(blockIdx.x);
  const int at = is_upper ? element_of(k, other, n) : element_of(other, k, n);
  diagonal[i][j] = a[element_of(k, k, n)];
  own[i][j] = a[at];
  for (unsigned p = 0; p + 1 < tile; ++p) {
    __syncthreads();
    if (is_upper && i > p) own[i][j] -= diagonal[i][p] * own[p][j];
    if (!is_upper && j > p) own[i][j] -= own[i][p] / diagonal[p][p] * diagonal[p][j];
  }
  a[at] = is_upper ? own[i][j] : own[i][j] / diagonal[j][j];
}

__global__ void update_trailing(float* a, int n, int k) {
  __shared__ float lower[tile][tile];
  __shared__ float upper[tile][tile];
  const unsigned i = threadIdx.y;
  const unsigned j = threadIdx.x;
  const int row = k + 1 + static_cast<int>(blockIdx.y);
  const int column = k + 1 + static_cast<int>(blockIdx.x);
  lower[i][j] = a[element_of(row, k, n)];
  upper[i][j] = a[element_of(k, column, n)];
  __syncthreads();
  float product = 0;
  for (int p = 0; p < tile; ++p) product += lower[i][p] * upper[p][j];
  a[element_of(row, column, n)] -= product;
}

void stream_loop(cudaStream_t queue, float* a, int n) {
  const int last = n / tile - 1;
  for (int k = 0; k < last; ++k) {
    const auto rest = static_cast<unsigned>(last - k);
    factor_diagonal<<<1, block, 0, queue>>>(a, n, k);
    solve_panels<<<dim3(rest, 2), block, 0, queue>>>(a, n, k);
    update_trailing<<<dim3(rest, rest), block, 0, queue>>>(a, n, k);
  }
  factor_diagonal<<<1, block, 0, queue>>>(a, n, last);
}

void sluice_loop(const sluice::buffer<float>& a, int n) {
  const int last = n / tile - 1;
  for (int k = 0; k < last; ++k) {
    const auto rest = static_cast<unsigned>(last - k);
    sluice::launch({1, block}, factor_diagonal, a, n, k);
    sluice::launch({dim3(rest, 2), block}, solve_panels, a, n, k);
    sluice::launch({dim3(rest, rest), block}, update_trailing, a, n, k);
  }
  sluice::launch({1, block}, factor_diagonal, a, n, last);
}

/// Diagonally dominant, so that it needs no pivoting.
std::vector<float> random_matrix(std::size_t n) {
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): runs repeat
  std::uniform_real_distribution<float> between(-1, 1);
  std::vector<float> a(n * n);
  for (float& each : a) each = between(random);
  for (std::size_t i = 0; i < n; ++i) a[i * n + i] = static_cast<float>(n);
  return a;
}

/// `n` is a multiple of the tile.
host_loops set_up(workspace& memory, int n) {
  const std::span a = memory.copy_of(random_matrix(static_cast<std::size_t>(n)));
  const auto on_stream = [=](cudaStream_t queue) { stream_loop(queue, a.data(), n); };
  return {.on_stream = on_stream,
          .with_sluice = [=](lender& lend) { return std::bind_front(sluice_loop, lend(a), n); },
          .graphs = {captured(on_stream)}};
}

const registrar cases([] {
  add_program({.name = "lu/256", .runs = 400, .set_up = [](workspace& memory) { return set_up(memory, 256); }});
  add_program({.name = "lu/4096", .runs = 20, .set_up = [](workspace& memory) { return set_up(memory, 4096); }});
});

}  // namespace
}  // namespace bench::lu
