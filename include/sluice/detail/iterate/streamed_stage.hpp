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
    read_ahead<true, rows_in_a_pencil>(cells, at.row, at.column);
  } else {
    const auto read_row = [&](index_t row) {
      const index_t plane = at.plane;
      const index_t column = at.column;
      (keep(cells(plane, row, column - 1)), keep(cells(plane, row, column)), keep(cells(plane, row, column + 1)));
      (keep(cells(plane - 1, row, column)), keep(cells(plane + 1, row, column)));
    };
    [&]<index_t... K>(std::integer_sequence<index_t, K...> /*each*/) {
      (read_row(at.row + (K - 1)), ...);
    }(std::make_integer_sequence<index_t, rows_in_a_pencil + 2>{});
  }
}
#endif

inline namespace SLUICE_DETAIL_COMPILER {

template <class Body, std::uint64_t Arrays, int Phases>
struct streamed_stage;

template <int N, class F, std::size_t... I, class... T, std::uint64_t Arrays, int Phases>
struct streamed_stage<each_index<N, F, bundle<std::index_sequence<I...>, T...>>, Arrays, Phases> {
  tiled_stage<each_index<N, F, bundle<std::index_sequence<I...>, T...>>, Arrays, Phases> tiled;
  int first_layer;
  int last_layer;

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
  __device__ void run([[maybe_unused]] const tile& on, const box& cells, [[maybe_unused]] int phase,
                      const pencil_place& at) const {
    const int first = cells.first[0] - at.row;
    const int last = cells.last[0] - at.row;
    if (at.column < cells.first[1] || at.column >= cells.last[1] || last <= 0 || first >= rows_in_a_pencil) return;
    if (tiled.are_tiles_apart) return take_apart(at, first, last, on.memory() + tiled.offsets[phase][I]...);
#pragma unroll 1
    for (int k = ::max(first, 0); k < ::min(last, rows_in_a_pencil); ++k) {
      call(at.plane, at.row + k, at.column,
           at.bind<is_array(I)>(value_in<I>(tiled.body.arguments), on.memory() + tiled.offsets[phase][I])...);
    }
  }
#endif

 private:
  static constexpr bool is_array(std::size_t k) { return has_bit(Arrays, k); }

#ifdef __CUDA_ARCH__
  // As the tiles are apart, the cells of a pencil share their loads. nvcc forgets that if it inlines this.
  __device__ __noinline__ void take_apart(pencil_place at, int first, int last,
                                          typename pointer_for<I>::type __restrict__... tiles) const {
    if constexpr (N == 3) at.pitch = pitch_of_a_plane;
    (read_round_pencil<is_array(I)>(at.bind<is_array(I)>(value_in<I>(tiled.body.arguments), tiles), at), ...);
    take_pencil(at, first, last, std::make_integer_sequence<int, rows_in_a_pencil>{},
                at.bind<is_array(I)>(value_in<I>(tiled.body.arguments), tiles)...);
  }

  template <int... K, class... Given>
  __device__ void take_pencil(const pencil_place& at, int first, int last, std::integer_sequence<int, K...> /*each*/,
                              Given&&... given) const {
    ((K >= first && K < last ? call(at.plane, at.row + index_t{K}, at.column, given...) : void()), ...);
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
