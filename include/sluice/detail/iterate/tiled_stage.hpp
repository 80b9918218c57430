// One stage of a loop on one tile.
#pragma once

#include <sluice/detail/iterate/loop_kernel.hpp>
#include <sluice/detail/iterate/stage.hpp>
#include <sluice/detail/iterate/tile_memory.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// What a stage's function is passed while it works on a tile.
struct tile_binder {
  int origin[2];
  int pitch;
  index_t step;
  int row = 0;  ///< The cell that views start from. If it is the function's own, its neighbours have constant offsets.
  int column = 0;

  [[nodiscard]] SLUICE_FN static tile_binder of(const tile& own, index_t step) {
    return {{own.origin(0), own.origin(1)}, own.pitch(), step};
  }

  [[nodiscard]] SLUICE_FN tile_binder at(int new_row, int new_column) const {
    return {{origin[0], origin[1]}, pitch, step, new_row, new_column};
  }

  template <class T>
  [[nodiscard]] SLUICE_FN T* cell_in(char* first) const {
    return reinterpret_cast<T*>(first) + ((row - origin[0]) * pitch + (column - origin[1]));
  }
  template <class T, int N>
  [[nodiscard]] SLUICE_FN view<T, N> onto(const view<T, N>& whole, char* first) const {
    return view_access::tile(whole, cell_in<T>(first), row, column, pitch);
  }
  template <class T>
  [[nodiscard]] SLUICE_FN T* onto(T* /*whole*/, char* first) const {
    return before(cell_in<T>(first), column);
  }

  /// With `IsSure`, every array is a tile. Otherwise those with a null `first` are not.
  template <bool IsArray, bool IsSure, class T>
  [[nodiscard]] SLUICE_FN decltype(auto) bind(const T& stored, [[maybe_unused]] char* first) const {
    if constexpr (IsArray) {
      return IsSure || first != nullptr ? onto(stored, first) : T(stored);
    } else if constexpr (std::same_as<T, step_source>) {
      return index_t{step};
    } else {
      return as_argument(stored);
    }
  }
};

#ifdef __CUDA_ARCH__
template <class T>
concept register_sized = std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

template <register_sized T>
__device__ void keep(T value) {
  if constexpr (sizeof(T) == 4) asm volatile("" ::"r"(same_bits<unsigned>(value)));
  if constexpr (sizeof(T) == 8) asm volatile("" ::"l"(same_bits<unsigned long long>(value)));
}

/// Loads the cells of a run and those next to it before the first is stored, which hides their delay.
/// The compiler reuses the values that the function asks for, and the assembler drops the other loads.
template <bool IsTile, int Run, class Other>
__device__ void read_ahead(const Other& /*argument*/, index_t /*row*/, index_t /*column*/) {}

template <bool IsTile, int Run, register_sized T, int N>
  requires(IsTile && Run > 1)
__device__ void read_ahead(const view<const T, N>& cells, index_t row, index_t column) {
  [&]<index_t... K>(std::integer_sequence<index_t, K...> /*each*/) {
    if constexpr (N == 1) (keep(cells[column + (K - 1)]), ...);
    if constexpr (N == 2)
      ((keep(cells(row + (K - 1), column - 1)), keep(cells(row + (K - 1), column)),
        keep(cells(row + (K - 1), column + 1))),
       ...);
  }(std::make_integer_sequence<index_t, Run + 2>{});
}
#endif

/// A thread of a block, and how many there are.
struct threads {
  int first;
  int stride;
};

#ifdef __CUDA_ARCH__
/// A thread's cells in a small tile. As they never change, a stage has no index to work out.
struct own_cells {
  struct cell_place {
    int row;
    int column;
    int cell;      ///< Within the tile
    int distance;  ///< From the core; a cell beyond the tile is further than any stage reaches
  };
  static constexpr int nowhere = 1 << 30;

  __device__ explicit own_cells(const tile& on) : pitch(held(on.pitch())) {
#pragma unroll
    for (int k = 0; k < cells_for_a_thread; ++k) {
      const int cell = held(static_cast<int>(threadIdx.x + k * blockDim.x));
      const int line = divide_small(cell, inverse_of(pitch));
      const int row = on.origin(0) + line;
      const int column = on.origin(1) + cell - line * pitch;
      cells[k] = {row, column, cell, on.distance(row, column)};
    }
  }

  int pitch;
  cell_place cells[cells_for_a_thread]{};
};
#endif

template <std::size_t Slot>
struct pointer_for : std::type_identity<char*> {};
inline namespace SLUICE_DETAIL_COMPILER {

template <class Body, std::uint64_t Arrays, int Phases>
struct tiled_stage;

template <int N, class F, std::size_t... I, class... T, std::uint64_t Arrays, int Phases>
struct tiled_stage<each_index<N, F, bundle<std::index_sequence<I...>, T...>>, Arrays, Phases> {
  each_index<N, F, bundle<std::index_sequence<I...>, T...>> body;
  int reach;
  int lag;  ///< In a stream, the layers that it keeps behind the stage before
  box limits;
  bool are_tiles_apart;  ///< Every array is a tile, and no two are the same one
  int offsets[Phases][sizeof...(T) + 1];

  static constexpr bool is_array(std::size_t k) { return has_bit(Arrays, k); }

  /// Runs along a line start in different banks, as their length is odd. So do runs down the columns if
  /// each line has as many threads as the pitch, since 8 rows fill all banks evenly.
  static constexpr int run_length = 9;

  /// `left` is how far the later stages of this pass reach.
  [[nodiscard]] SLUICE_FN box cells_of(const tile& on, int left) const {
    box cells = on.grown(N > 1 ? left : 0, left);
    for (int d = 0; d < 2; ++d) cells.clip(d, limits.first[d], limits.last[d]);
    return cells;
  }

  [[nodiscard]] SLUICE_FN char* tile_of(std::size_t k, const tile& on, int phase) const {
    return is_array(k) && offsets[phase][k] >= 0 ? on.memory() + offsets[phase][k] : nullptr;
  }

#ifdef __CUDA_ARCH__
  [[nodiscard]] __device__ tile_sweep plan(const tile& on, int left, bool takes_runs) const {
    const box cells = cells_of(on, left);
    const int lines = cells.length(N == 1 ? 1 : 0);
    const int runs = are_tiles_apart && takes_runs && reach > 0 ? lines / run_length : 0;
    const int width = N == 1 ? 1 : cells.length(1);
    const int lanes = N == 2 && runs > 0 && 4 * width >= 3 * on.pitch() ? on.pitch() : width;
    return {{cells.first[0], cells.first[1]},
            width,
            lanes,
            runs,
            cells.empty() ? 0 : (lines - runs * (run_length - 1)) * lanes,
            inverse_of(lanes)};
  }

  __device__ void run(const tile& on, tile_sweep cells, int phase, const tile_binder& binder, threads own) const {
    if (!are_tiles_apart) {
      __syncthreads();
      return sweep<1, false>(cells, own, binder, tile_of(I, on, phase)...);
    }
    char* const first[] = {(is_array(I) ? on.memory() + offsets[phase][I] : nullptr)..., nullptr};
    __syncthreads();
    if (own.first < cells.units) sweep_apart(cells, own, binder, first[I]...);
  }

  /// For tiles that are apart.
  __device__ void run_on_own_cells(const tile& on, const own_cells& own, int left, int phase, index_t step) const {
    char* const first[] = {(is_array(I) ? on.memory() + offsets[phase][I] : nullptr)..., nullptr};
    __syncthreads();
#pragma unroll
    for (const own_cells::cell_place& each : own.cells) {
      if ((limits.holds(each.row, each.column) ? each.distance : own_cells::nowhere) > left) continue;
      const tile_binder here{{each.row, each.column - each.cell}, own.pitch, step, each.row, each.column};
      take_run(here, std::make_integer_sequence<index_t, 1>{},
               here.bind<is_array(I), true>(value_in<I>(body.arguments), first[I])...);
    }
  }

  // As the tiles are apart, a thread that takes a run of cells loads their common neighbours once. nvcc
  // forgets that if it inlines this.
  __device__ __noinline__ void sweep_apart(tile_sweep cells, threads own, tile_binder binder,
                                           typename pointer_for<I>::type __restrict__... first) const {
    sweep<run_length, true>(cells, own, binder, first...);
  }

  template <int Run, bool IsSure>
  __device__ void sweep(const tile_sweep& cells, threads own, const tile_binder& binder,
                        typename pointer_for<I>::type... first) const {
#pragma unroll 1
    for (int unit = own.first; unit < cells.units; unit += own.stride) {
      const int line = N == 1 ? unit : divide_small(unit, cells.inverse_lanes);
      const int lane = N == 1 ? 0 : unit - line * cells.lanes;
      if (Run > 1 && N == 2 && lane >= cells.width) continue;
      const int along = line + (Run - 1) * (line < cells.runs ? line : cells.runs);
      const tile_binder here = binder.at(N == 1 ? 0 : cells.first[0] + along, cells.first[1] + (N == 1 ? along : lane));
      if (Run > 1 && line < cells.runs) {
        (read_ahead<is_array(I), Run>(here.bind<is_array(I), IsSure>(value_in<I>(body.arguments), first), here.row,
                                      here.column),
         ...);
        take_run(here, std::make_integer_sequence<index_t, Run>{},
                 here.bind<is_array(I), IsSure>(value_in<I>(body.arguments), first)...);
      } else {
        take_run(here, std::make_integer_sequence<index_t, 1>{},
                 here.bind<is_array(I), IsSure>(value_in<I>(body.arguments), first)...);
      }
    }
  }
#endif

  void run_on_cpu(const tile& on, int left, int phase, const tile_binder& binder) const {
    const box cells = cells_of(on, left);
    for (int row = cells.first[0]; row < cells.last[0] && !cells.empty(); ++row) {
      [[maybe_unused]] const tile_binder own = binder.at(row, cells.first[1]);
      take_row(row, cells.first[1], cells.last[1],
               own.bind<is_array(I), false>(value_in<I>(body.arguments), tile_of(I, on, phase))...);
    }
  }

  // Spelt out, as a loop would be unrolled too late for its loads to be shared.
  template <index_t... K, class... Given>
  SLUICE_FN void take_run(const tile_binder& from, std::integer_sequence<index_t, K...> /*each*/,
                          Given&&... given) const {
    (call(from.row + (N == 1 ? 0 : K), from.column + (N == 1 ? K : 0), given...), ...);
  }

  template <class... Given>
  SLUICE_FN void take_row(index_t row, index_t first, index_t last, Given&&... given) const {
    for (index_t column = first; column < last; ++column) call(row, column, given...);
  }

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
  template <class... Given>
  SLUICE_FN void call([[maybe_unused]] index_t row, index_t column, Given&... given) const {
    if constexpr (N == 1) {
      body.function(column, given...);
    } else {
      body.function(row, column, given...);
    }
  }
#pragma GCC diagnostic pop
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
