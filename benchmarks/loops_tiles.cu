// The stencils by hand, with temporal blocking. A launch takes `margin` sweeps on tiles that overlap by so many cells
// on each side. Each sweep spoils one more cell from a tile's edge, and the core that is left is stored.
#include "dependent_launch.cuh"
#include "loops.cuh"

namespace bench {
namespace {

constexpr int lanes = 32;
constexpr unsigned all_lanes = ~0U;

constexpr int shared_tile = 2048;
constexpr int shared_threads = 512;

__global__ void __launch_bounds__(shared_threads) line_in_shared(const float* in, float* out, int count, int margin) {
  __shared__ float cells[2][shared_tile + 2];
  const int origin = static_cast<int>(blockIdx.x) * (shared_tile - 2 * margin) - margin;
  const auto each_cell = [](const auto& visit) {
#pragma unroll
    for (int first = 0; first < shared_tile; first += shared_threads) visit(first + static_cast<int>(threadIdx.x));
  };
  const auto sweep = [&](const float* from, float* to) {
    __syncthreads();
    each_cell([&](int i) {
      const bool is_end = origin + i == 0 || origin + i == count - 1;
      const float next = three_points(from[i], from[i + 1], from[i + 2]);
      if (!is_end) to[i + 1] = next;
    });
  };
  await_predecessor();
  each_cell([&](int i) { cells[0][i + 1] = cells[1][i + 1] = in[min(max(origin + i, 0), count - 1)]; });
  for (int done = 0; done < margin; done += 2) {
    sweep(cells[0], cells[1]);
    sweep(cells[1], cells[0]);
  }
  each_cell([&](int i) {
    if (i >= margin && i < shared_tile - margin && origin + i < count) out[origin + i] = cells[0][i + 1];
  });
}

template <int Count>
__device__ void load_cells(float (&cells)[Count], const float* from) {
#pragma unroll
  for (int k = 0; k < Count; k += 4) {
    const float4 four = *reinterpret_cast<const float4*>(from + k);
    cells[k] = four.x;
    cells[k + 1] = four.y;
    cells[k + 2] = four.z;
    cells[k + 3] = four.w;
  }
}

template <int Count>
__device__ void store_cells(const float (&cells)[Count], float* to) {
#pragma unroll
  for (int k = 0; k < Count; k += 4)
    *reinterpret_cast<float4*>(to + k) = {cells[k], cells[k + 1], cells[k + 2], cells[k + 3]};
}

// A tile is a warp, whose lanes keep `Run` cells each. `Run` divides the margin and the count, so a fixed end is the
// first or the last cell of a lane.
template <int Run>
__global__ void line_in_registers(const float* in, float* out, int count, int margin) {
  constexpr int tile = lanes * Run;
  const int offset = static_cast<int>(threadIdx.x) * Run;
  const int first = static_cast<int>(blockIdx.x) * (tile - 2 * margin) - margin + offset;
  const bool exists = first >= 0 && first < count;
  float cells[Run] = {};
  await_predecessor();
  if (exists) load_cells(cells, in + first);
#pragma unroll 4
  for (int sweep = 0; sweep < margin; ++sweep) {
    float west = __shfl_up_sync(all_lanes, cells[Run - 1], 1);
    const float beyond = __shfl_down_sync(all_lanes, cells[0], 1);
#pragma unroll
    for (int k = 0; k < Run; ++k) {
      const float middle = cells[k];
      const bool is_end = (k == 0 && first == 0) || (k == Run - 1 && first + Run == count);
      cells[k] = is_end ? middle : three_points(west, middle, k + 1 < Run ? cells[k + 1] : beyond);
      west = middle;
    }
  }
  if (exists && offset >= margin && offset < tile - margin) store_cells(cells, out + first);
}

constexpr int patch_columns = 4;
constexpr int square_warps = 16;
constexpr int square_columns = lanes * patch_columns;
using patch_row = float[patch_columns];

struct fixed_sides {
  bool north, south, west, east;
};

// `north` and `south` are the rows beyond the patch. The columns beyond it are with the neighbouring lanes.
template <int Rows>
__device__ void sweep_patch(patch_row (&cells)[Rows], patch_row& north, const patch_row& south, fixed_sides fixed) {
#pragma unroll
  for (int row = 0; row < Rows; ++row) {
    const float* below = row + 1 < Rows ? cells[row + 1] : south;
    const bool is_fixed_row = (row == 0 && fixed.north) || (row == Rows - 1 && fixed.south);
    float west = __shfl_up_sync(all_lanes, cells[row][patch_columns - 1], 1);
    const float beyond = __shfl_down_sync(all_lanes, cells[row][0], 1);
#pragma unroll
    for (int k = 0; k < patch_columns; ++k) {
      const float middle = cells[row][k];
      const float east = k + 1 < patch_columns ? cells[row][k + 1] : beyond;
      const bool is_fixed = is_fixed_row || (k == 0 && fixed.west) || (k == patch_columns - 1 && fixed.east);
      cells[row][k] = is_fixed ? middle : five_points(middle, north[k], below[k], west, east);
      north[k] = west = middle;
    }
  }
}

// A tile is a block, whose threads keep a patch each. Its warps lie one below another, and pass their outer rows
// through shared memory. Both extents of a patch divide the margin and the side.
template <int Rows>
__global__ void __launch_bounds__(lanes* square_warps)
    square_in_registers(const float* in, float* out, int side, int margin) {
  constexpr int tile_rows = square_warps * Rows;
  // Two of each, so that one barrier in a sweep is enough.
  alignas(float4) __shared__ float tops[2][square_warps][square_columns];
  alignas(float4) __shared__ float bottoms[2][square_warps][square_columns];
  const auto warp = static_cast<int>(threadIdx.y);
  const int x = static_cast<int>(threadIdx.x) * patch_columns;
  const int y = warp * Rows;
  const int left = static_cast<int>(blockIdx.x) * (square_columns - 2 * margin) - margin + x;
  const int top = static_cast<int>(blockIdx.y) * (tile_rows - 2 * margin) - margin + y;
  const bool exists = left >= 0 && left < side && top >= 0 && top < side;
  const fixed_sides fixed{top == 0, top + Rows == side, left == 0, left + patch_columns == side};
  patch_row cells[Rows] = {};
  await_predecessor();
#pragma unroll
  for (int row = 0; row < Rows; ++row) {
    if (exists) load_cells(cells[row], in + index_t{top + row} * side + left);
  }
#pragma unroll 2
  for (int sweep = 0; sweep < margin; ++sweep) {
    store_cells(cells[0], &tops[sweep % 2][warp][x]);
    store_cells(cells[Rows - 1], &bottoms[sweep % 2][warp][x]);
    __syncthreads();
    patch_row north;
    patch_row south;
    load_cells(north, &bottoms[sweep % 2][max(warp - 1, 0)][x]);
    load_cells(south, &tops[sweep % 2][min(warp + 1, square_warps - 1)][x]);
    sweep_patch(cells, north, south, fixed);
  }
  if (!exists || x < margin || x >= square_columns - margin || y < margin || y >= tile_rows - margin) return;
#pragma unroll
  for (int row = 0; row < Rows; ++row) store_cells(cells[row], out + index_t{top + row} * side + left);
}

struct tiling {
  void (*kernel)(const float* in, float* out, int extent, int margin);
  dim3 block;
  int columns;
  int rows;    ///< 0 on a line
  int margin;  ///< Divides the steps, so that the result ends where the input was
  bool early;
};

tiling shared_line(int margin) { return {line_in_shared, shared_threads, shared_tile, 0, margin, false}; }

template <int Run>
tiling register_line(int margin, bool early) {
  return {line_in_registers<Run>, lanes, lanes * Run, 0, margin, early};
}

template <int Rows>
tiling register_square(int margin) {
  return {square_in_registers<Rows>, {lanes, square_warps}, square_columns, square_warps * Rows, margin, true};
}

void in_tiles(benchmark::State& state, const loop_case& work, const tiling& tiles) {
  const auto arrays = arrays_for(work);
  const stream queue = make_stream();
  const int extent = work.side != 0 ? work.side : work.items;
  const auto tiles_of = [&](int width) { return static_cast<unsigned>((extent - 1) / (width - 2 * tiles.margin) + 1); };
  const dim3 grid(tiles_of(tiles.columns), tiles.rows != 0 ? tiles_of(tiles.rows) : 1);
  const executable all_steps = instantiate(capture(queue.get(), [&] {
    float* from = arrays->front().get();
    float* to = arrays->back().get();
    for (int sweep = 0; sweep < 2 * work.steps; sweep += tiles.margin, std::swap(from, to))
      launch_kernel(queue.get(), tiles.early, grid, tiles.block, tiles.kernel, from, to, extent, tiles.margin);
  }));
  const auto run = [&] { launch_and_wait(all_steps, queue.get()); };
  time_loop(state, work, run, [&] { return download(arrays->front().get(), work.items); });
}

void add_tiles(const std::string& name, const loop_case& work, const tiling& tiles) {
  add(name, needs::gpu, [=](benchmark::State& state) { in_tiles(state, work, tiles); })
      ->UseRealTime()
      ->Iterations(iterations_for(work));
}

// The fastest shapes on an H100. On longer lines, early launches gain nothing, and can take several times as long.
tiling best_on_a_line(int items) {
  if (items <= 1 << 14) return register_line<16>(128, true);
  return register_line<32>(items <= 1 << 18 ? 256 : (items <= 1 << 20 ? 128 : 64), false);
}

tiling best_on_a_square(int side) {
  if (side <= 128) return register_square<2>(8);
  return side <= 1024 ? register_square<8>(16) : register_square<16>(16);
}

const registrar tiles_by_hand([] {
  for (const int shift : stencil_shifts) {
    const loop_case work{loop_kind::fixed_ends, 1 << shift, loop_steps(1 << shift)};
    add_tiles(case_of("stencil1d", shift) + "shared_tiles", work, shared_line(shift <= 20 ? 128 : 64));
    add_tiles(case_of("stencil1d", shift) + "register_tiles", work, best_on_a_line(work.items));
  }
  for (const int side : stencil_sides) {
    add_tiles("stencil2d/" + std::to_string(side) + "/register_tiles",
              {loop_kind::five_points, side * side, loop_steps(side * side), side}, best_on_a_square(side));
  }
});

}  // namespace
}  // namespace bench
