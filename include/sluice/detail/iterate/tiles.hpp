// Many steps of a loop on one tile. Each stage covers the core and as much margin as later stages will read.
#pragma once

#include <memory>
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

template <std::size_t Slot>
struct pointer_for : std::type_identity<char*> {};
#ifndef TR1
#define TR1 7
#define TR2 6
#endif

inline namespace SLUICE_DETAIL_COMPILER {

template <class Body, std::uint64_t Arrays, int Phases>
struct tiled_stage;

template <int N, class F, std::size_t... I, class... T, std::uint64_t Arrays, int Phases>
struct tiled_stage<each_index<N, F, bundle<std::index_sequence<I...>, T...>>, Arrays, Phases> {
  each_index<N, F, bundle<std::index_sequence<I...>, T...>> body;
  int reach;
  box limits;
  bool are_tiles_apart;  ///< Every array is a tile, and no two are the same one
  int offsets[Phases][sizeof...(T) + 1];

  static constexpr bool is_array(std::size_t k) { return k < 64 && ((Arrays >> (k % 64)) & 1U) != 0; }

  /// `left` is how far the later stages of this pass reach, with this one's on entry.
  SLUICE_FN void run(const tile& on, int phase, index_t step, int& left) const {
    left -= reach;
    box cells = on.grown(N == 2 ? left : 0, left);
    for (int d = 0; d < 2; ++d) cells.clip(d, limits.first[d], limits.last[d]);
    const tile_binder binder{.origin = {on.origin(0), on.origin(1)}, .pitch = on.pitch(), .step = step};
    if (!cells.empty() && are_tiles_apart) {
      sweep_apart(cells, binder, (is_array(I) ? on.memory() + offsets[phase][I] : nullptr)...);
    } else if (!cells.empty()) {
      sweep<1>(cells, binder, (is_array(I) && offsets[phase][I] >= 0 ? on.memory() + offsets[phase][I] : nullptr)...);
    }
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
  }

  // As the tiles are apart, a thread that takes a run of cells loads their common neighbours once; nvcc
  // forgets that if it inlines this. Runs of an odd length start in different banks.
#if defined(__CUDA_ARCH__) && !defined(TINL)
  __noinline__
#endif
      SLUICE_FN void sweep_apart(box cells, tile_binder binder,
                                 typename pointer_for<I>::type __restrict__... first) const {
    sweep<N == 1 ? TR1 : TR2>(cells, binder, first...);
  }

  /// Runs go along the first dimension. What is left over after whole runs is taken cell by cell.
  template <int Run>
  SLUICE_FN void sweep(const box& cells, const tile_binder& binder, typename pointer_for<I>::type... first) const {
#ifdef __CUDA_ARCH__
    const auto lines = static_cast<unsigned>(cells.length(N == 1 ? 1 : 0));
    const auto runs = static_cast<int>(Run > 1 ? lines / Run : 0);
    const int width = N == 1 ? 1 : cells.length(1);
    const int units = (static_cast<int>(lines) - runs * (Run - 1)) * width;
    const small_divisor by_width(width);
#pragma unroll 1
    for (auto unit = static_cast<int>(threadIdx.x); unit < units; unit += static_cast<int>(blockDim.x)) {
      const int line = N == 1 ? unit : by_width.into(unit);
      const int along = line < runs ? line * Run : line + runs * (Run - 1);
      const tile_binder own =
          binder.at(N == 1 ? 0 : cells.first[0] + along, cells.first[1] + (N == 1 ? along : unit - line * width));
      if (Run > 1 && line < runs) {
        take_run(own.row, own.column, std::make_integer_sequence<index_t, Run>{},
                 own.bind<is_array(I), (Run > 1)>(value<I, T>(), first)...);
      } else {
        take_run(own.row, own.column, std::make_integer_sequence<index_t, 1>{},
                 own.bind<is_array(I), (Run > 1)>(value<I, T>(), first)...);
      }
    }
#else
    for (int row = cells.first[0]; row < cells.last[0]; ++row) {
      [[maybe_unused]] const tile_binder own = binder.at(row, cells.first[1]);
      take_row(row, cells.first[1], cells.last[1], own.bind<is_array(I), (Run > 1)>(value<I, T>(), first)...);
    }
#endif
  }

  template <std::size_t K, class Stored>
  [[nodiscard]] SLUICE_FN const Stored& value() const {
    return static_cast<const slot<K, Stored>&>(body.arguments).value;
  }

  // Spelt out, as a loop would be unrolled too late for its loads to be shared.
  template <index_t... K, class... Given>
  SLUICE_FN void take_run(index_t row, index_t column, std::integer_sequence<index_t, K...> /*each*/,
                          Given&&... given) const {
    (call(row + (N == 1 ? 0 : K), column + (N == 1 ? K : 0), given...), ...);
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

template <class Stages>
struct tiled_loop;

template <std::size_t... S, class... Stage>
struct tiled_loop<bundle<std::index_sequence<S...>, Stage...>> {
  bundle<std::index_sequence<S...>, Stage...> stages;
  tile_pass pass;

  SLUICE_FN void work_on(const tile& own) const {
    const index_t first = pass.first.get();
    own.load();
    int left = pass.steps * pass.reach_of_a_step;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int step = 0, phase = 0; step < pass.steps; ++step, phase = phase + 1 == pass.period ? 0 : phase + 1) {
      (static_cast<const slot<S, Stage>&>(stages).value.run(own, phase, first + step, left), ...);
    }
    own.store();
  }

  void on_cpu(index_t first, index_t last) const {
    const auto words = std::make_unique_for_overwrite<table_word[]>(table_words(static_cast<std::size_t>(pass.bytes)));
    for (index_t number = first; number < last; ++number) {
      work_on(tile(pass, static_cast<int>(number), reinterpret_cast<char*>(words.get())));
    }
  }

#ifdef __CUDACC__
  __device__ void on_gpu() const {
    extern __shared__ table_word tile_words[];
    work_on(tile(pass, static_cast<int>(blockIdx.x), reinterpret_cast<char*>(tile_words)));
  }
#endif
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
