// Needleman-Wunsch alignment of two sequences, an antidiagonal of tiles at a time. Its grids grow, then shrink.
#include <algorithm>
#include <random>

#include "program.cuh"

namespace bench::wavefront {
namespace {

using base = std::uint8_t;

constexpr int tile = 32;
constexpr int match = 2;
constexpr int mismatch = -1;
constexpr int gap = -2;

/// `scores` has n + 1 rows and columns, of which the first are given. A block fills a tile, and a thread a row of it.
__global__ void score_tiles(const base* down, const base* across, int* scores, int n, int antidiagonal) {
  __shared__ int own[tile + 1][tile + 2];  // Padded, so that an antidiagonal lies in all banks
  __shared__ base letters[tile];
  const int t = static_cast<int>(threadIdx.x);
  const int tile_row = max(0, antidiagonal + 1 - n / tile) + static_cast<int>(blockIdx.x);
  const int top = tile_row * tile;
  const int left = (antidiagonal - tile_row) * tile;
  const int corner = top * (n + 1) + left;

  const base letter = down[top + t];
  letters[t] = across[left + t];
  if (t == 0) own[0][0] = scores[corner];
  own[0][t + 1] = scores[corner + t + 1];
  own[t + 1][0] = scores[corner + (t + 1) * (n + 1)];
  __syncthreads();
  for (int wave = 0; wave < 2 * tile - 1; ++wave) {
    if (const int j = wave - t; j >= 0 && j < tile) {
      const int paired = own[t][j] + (letter == letters[j] ? match : mismatch);
      own[t + 1][j + 1] = max(paired, max(own[t][j + 1], own[t + 1][j]) + gap);
    }
    __syncthreads();
  }
  for (int i = 1; i <= tile; ++i) scores[corner + i * (n + 1) + t + 1] = own[i][t + 1];
}

void stream_loop(cudaStream_t queue, const base* down, const base* across, int* scores, int n) {
  const int antidiagonals = 2 * (n / tile) - 1;
  for (int d = 0; d < antidiagonals; ++d) {
    const auto tiles = static_cast<unsigned>(std::min(d + 1, antidiagonals - d));
    score_tiles<<<tiles, tile, 0, queue>>>(down, across, scores, n, d);
  }
}

void sluice_loop(const sluice::buffer<const base>& down, const sluice::buffer<const base>& across,
                 const sluice::buffer<int>& scores, int n) {
  const int antidiagonals = 2 * (n / tile) - 1;
  for (int d = 0; d < antidiagonals; ++d) {
    const auto tiles = static_cast<unsigned>(std::min(d + 1, antidiagonals - d));
    sluice::launch({tiles, tile}, score_tiles, down, across, scores, n, d);
  }
}

std::vector<base> random_sequence(std::size_t length, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<base> sequence(length);
  for (base& each : sequence) each = static_cast<base>(random() % 4);
  return sequence;
}

std::vector<int> leading_gaps(std::size_t length) {
  std::vector<int> scores((length + 1) * (length + 1));
  for (std::size_t k = 0; k <= length; ++k) scores[k] = scores[k * (length + 1)] = static_cast<int>(k) * gap;
  return scores;
}

/// `n` is a multiple of the tile.
host_loops set_up(workspace& memory, int n) {
  const auto length = static_cast<std::size_t>(n);
  const std::span down = memory.constant(random_sequence(length, 1));
  const std::span across = memory.constant(random_sequence(length, 2));
  const std::span scores = memory.copy_of(leading_gaps(length));
  const auto on_stream = [=](cudaStream_t queue) { stream_loop(queue, down.data(), across.data(), scores.data(), n); };
  const auto with_sluice = [=](lender& lend) {
    return std::bind_front(sluice_loop, lend(down), lend(across), lend(scores), n);
  };
  return {.on_stream = on_stream, .with_sluice = with_sluice, .graphs = {captured(on_stream)}};
}

const registrar cases([] {
  add_program({.name = "wavefront/512", .runs = 400, .set_up = [](workspace& memory) { return set_up(memory, 512); }});
  add_program({.name = "wavefront/4096", .runs = 60, .set_up = [](workspace& memory) { return set_up(memory, 4096); }});
});

}  // namespace
}  // namespace bench::wavefront
