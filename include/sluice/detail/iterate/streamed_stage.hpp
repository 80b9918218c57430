// One stage of a loop on a batch of the layers that stream through a tile. Every array is in the ring.
#pragma once

#include <sluice/detail/iterate/tiled_stage.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// Some rows of one column, and how to find them in the ring. In 2 dimensions each row is a layer.
struct pencil_place {
  int plane;
  int row;
  int column;
  int cell;  ///< Within a layer
  int pitch;
  int cells_in_a_layer;
  int ring;
  index_t step;

  template <bool IsArray, class T>
  [[nodiscard]] SLUICE_FN decltype(auto) bind(const T& stored, [[maybe_unused]] char* first) const {
    if constexpr (IsArray) {
      return onto(stored, first);
    } else {
      return tile_binder{{}, 0, step}.bind<false, true>(stored, nullptr);
    }
  }

  template <class T, int N>
  [[nodiscard]] SLUICE_FN view<T, N> onto(const view<T, N>& whole, char* first) const {
    const view<T, N> flat =
        view_access::tile(whole, reinterpret_cast<T*>(first) + cell, N == 3 ? row : 0, column, pitch);
    return view_access::ring(flat, ring, cells_in_a_layer);
  }
};

#ifdef __CUDA_ARCH__
template <bool IsTile, class Other>
__device__ void read_round_pencil(const Other& /*argument*/, const pencil_place& /*at*/) {}

template <bool IsTile, register_sized T, int N>
  requires IsTile
__device__ void read_round_pencil(const view<const T, N>& cells, const pencil_place& at) {
  if constexpr (N == 2) {
    read_ahead<true, rows_in_a_pencil(N)>(cells, at.row, at.column);
  } else {
    const auto read_row = [&](index_t row) {
      const index_t plane = at.plane;
      const index_t column = at.column;
      (keep(cells(plane, row, column - 1)), keep(cells(plane, row, column)), keep(cells(plane, row, column + 1)));
      (keep(cells(plane - 1, row, column)), keep(cells(plane + 1, row, column)));
    };
    [&]<index_t... K>(std::integer_sequence<index_t, K...> /*each*/) {
      (read_row(at.row + (K - 1)), ...);
    }(std::make_integer_sequence<index_t, rows_in_a_pencil(N) + 2>{});
  }
}

/// Tiles keep away from the seams of a torus. Once the compiler knows, a function's tests for them cost nothing.
template <bool IsTile, class Other>
__device__ void assume_no_seam(const Other& /*argument*/, index_t /*plane*/, index_t /*row*/, index_t /*column*/) {}

template <bool IsTile, class T, int N>
  requires IsTile
__device__ void assume_no_seam(const view<T, N>& cells, index_t plane, index_t row, index_t column) {
  const auto assume_inside = [](index_t index, index_t extent) {
    __builtin_assume(index != 0);
    __builtin_assume(index > 0);
    __builtin_assume(index != extent - 1);
    __builtin_assume(index < extent - 1);
    __builtin_assume(index + 1 != extent);
    __builtin_assume(index + 1 < extent);
  };
  if constexpr (N == 3) assume_inside(plane, cells.extent(0));
  assume_inside(row, cells.extent(N - 2));
  assume_inside(column, cells.extent(N - 1));
}
#endif

inline namespace SLUICE_DETAIL_COMPILER {

template <class Body, std::uint64_t Arrays, int Phases, bool IsTorus>
struct streamed_stage;

template <int N, class F, std::size_t... I, class... T, std::uint64_t Arrays, int Phases, bool IsTorus>
struct streamed_stage<each_index<N, F, bundle<std::index_sequence<I...>, T...>>, Arrays, Phases, IsTorus> {
  tiled_stage<each_index<N, F, bundle<std::index_sequence<I...>, T...>>, Arrays, Phases> tiled;
  int first_layer;
  int last_layer;
  int pencil_bits;  ///< All, or none if cells cannot share their loads

  /// For when later stages reach `left` further, and the cores are the layers from `first` to `last`.
  [[nodiscard]] SLUICE_FN stream_sweep plan(const tile& on, int left, int first, int last) const {
    stream_sweep made{tiled.cells_of(on, left), static_cast<int>(greatest(first - left, first_layer)),
                      static_cast<int>(least(last + left, last_layer))};
    if constexpr (N == 2) {
      made.cells.first[0] = made.first_plane;
      made.cells.last[0] = made.last_plane;
    }
    return made;
  }

  /// For one row, from the place's column up to `last`.
  void run_on_cpu([[maybe_unused]] const tile& on, [[maybe_unused]] int phase, const pencil_place& at, int last) const {
    take_row(at, last, at.bind<is_array(I)>(value_in<I>(tiled.body.arguments), tiled.tile_of(I, on, phase))...);
  }

#ifdef __CUDA_ARCH__
  /// Lines of threads take whole pencils from the rows between `first` and `last`, and the other lines share the rest.
  /// `at` is in row 0. It calls `wait` before it touches a cell.
  template <std::invocable Wait>
  __device__ void run([[maybe_unused]] const tile& on, [[maybe_unused]] int phase, pencil_place at, int first, int last,
                      int line, int lines, const Wait& wait) const {
    constexpr int length = rows_in_a_pencil(N);
    const auto pencils = static_cast<int>(static_cast<unsigned>(last - first) / length) & pencil_bits;
    [[maybe_unused]] char* const tiles[] = {on.memory() + tiled.offsets[phase][I]..., nullptr};
    const int cell = at.cell;
    const auto move_to = [&](int row) {
      at.row = row;
      if constexpr (N == 3) at.cell = cell + row * pitch_of_a_plane;
    };
    move_to(first + line + (length - 1) * ::min(line, pencils));
    wait();
    if (line < pencils) return take_apart(at, tiles[I]...);
#pragma unroll 1
    for (; at.row < last; move_to(at.row + lines - pencils)) {
      call(at.plane, at.row, at.column, at.bind<is_array(I)>(value_in<I>(tiled.body.arguments), tiles[I])...);
    }
  }
#endif

 private:
  static constexpr bool is_array(std::size_t k) { return has_bit(Arrays, k); }

#ifdef __CUDA_ARCH__
  // As the tiles are apart, the cells of a pencil share their loads. nvcc forgets that if it inlines this.
  __device__ __noinline__ void take_apart(pencil_place at, typename pointer_for<I>::type __restrict__... tiles) const {
    if constexpr (N == 3) at.pitch = pitch_of_a_plane;
    (read_round_pencil<is_array(I)>(at.bind<is_array(I)>(value_in<I>(tiled.body.arguments), tiles), at), ...);
    take_pencil(at, std::make_integer_sequence<index_t, rows_in_a_pencil(N)>{},
                at.bind<is_array(I)>(value_in<I>(tiled.body.arguments), tiles)...);
  }

  template <index_t... K, class... Given>
  __device__ void take_pencil(const pencil_place& at, std::integer_sequence<index_t, K...> /*each*/,
                              Given&&... given) const {
    const auto take = [&](index_t row) {
      if constexpr (IsTorus) (assume_no_seam<is_array(I)>(given, at.plane, row, at.column), ...);
      call(at.plane, row, at.column, given...);
    };
    (take(at.row + K), ...);
  }
#endif

  template <class... Given>
  void take_row(const pencil_place& at, index_t last, Given&&... given) const {
    for (index_t column = at.column; column < last; ++column) call(at.plane, at.row, column, given...);
  }

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
  template <class... Given>
  SLUICE_FN void call([[maybe_unused]] index_t plane, index_t row, index_t column, Given&&... given) const {
    if constexpr (N == 2) {
      tiled.body.function(row, column, given...);
    } else {
      tiled.body.function(plane, row, column, given...);
    }
  }
#pragma GCC diagnostic pop
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
