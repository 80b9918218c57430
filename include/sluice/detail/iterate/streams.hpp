// Many steps of a loop on a long tile. Its layers stream through a ring, and each stage of each step works a few layers
// behind the one before it, as a wavefront. So loads overlap the work, and only the tile's sides have margins.
#pragma once

#include <memory>
#include <sluice/detail/iterate/streamed_stage.hpp>
#include <vector>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// The layers of one tile.
struct tile_layers {
  SLUICE_FN tile_layers(const tile_pass& pass, int number)
      : first(pass.layers.first + number / (pass.down * pass.across) * pass.layers.core),
        last(static_cast<int>(least(first + pass.layers.core, pass.layers.last))),
        margin(pass.steps * pass.reach_of_a_step),
        lag(pass.steps * pass.layers.lag_of_a_step) {}

  [[nodiscard]] SLUICE_FN int first_loaded() const { return first > margin ? first - margin : 0; }
  [[nodiscard]] SLUICE_FN int last_loaded() const { return last + margin; }

  int first;  ///< Of the core
  int last;
  int margin;
  int lag;  ///< Of the last stage, behind the newest batch
};

#ifdef __CUDA_ARCH__
/// The cells of each batch that one thread loads and stores: a few fours, each from a multiple of four columns.
template <int N>
class own_moves {
 public:
  __device__ own_moves(const tile_pass& pass, const tile& on) : pass_(pass), on_(on) {
    const box whole = on.whole();
#pragma unroll
    for (int k = 0; k < fours; ++k) {
      const int cell = 4 * static_cast<int>(threadIdx.x + k * blockDim.x);
      const int line = cell / on.pitch();
      four& own = all_[k];
      own.layer = N == 2 ? line : 0;
      own.row = N == 2 ? 0 : on.origin(0) + line;
      own.column = on.origin(1) + cell - line * on.pitch();
      own.cell = N == 2 ? cell - line * on.pitch() : cell;
      own.is_loaded = own.layer < pass.layers.batch && whole.holds(own.row, own.column) && (own.row | own.column) >= 0;
      own.is_stored = own.is_loaded && on.grown(0, 0).holds(own.row, own.column);
    }
  }

  /// Both take the batch that begins at layer `start`, as far as it lies between `first` and `last`. This one only
  /// starts.
  __device__ void load(int start, int first, int last) const { move<true>(start, first, last); }
  __device__ void store(int start, int first, int last) const { move<false>(start, first, last); }

 private:
  static constexpr int fours = rows_in_a_pencil / 4;

  struct four {
    int layer;  ///< Within the batch
    int row;
    int column;
    int cell;  ///< Within a layer
    bool is_loaded;
    bool is_stored;
  };

  template <bool IsLoad>
  __device__ void move(int start, int first, int last) const {
#pragma unroll 1
    for (int f = 0; f < pass_.field_count; ++f) {
      const tile_field& field = pass_.fields[f];
      if (!IsLoad && field.to == nullptr) return;
#pragma unroll
      for (const four& own : all_) {
        const int layer = start + own.layer;
        const bool exists = layer >= first && layer < ::min(last, field.layers) && own.row < field.extents[0];
        if (!(IsLoad ? own.is_loaded : own.is_stored) || !exists) continue;
        const index_t row = N == 2 ? layer : index_t{layer} * field.extents[0] + own.row;
        char* far = (IsLoad ? field.from : field.to) + (row * field.extents[1] + own.column) * field.element_bytes;
        char* near =
            on_.memory() + (field.offset + ((layer & (on_.ring() - 1)) * on_.cells() + own.cell) * field.element_bytes);
        const int bytes = ::min(4, field.extents[1] - own.column) * field.element_bytes;
        field.word_bytes == 16 ? copy<IsLoad>(near, far, bytes, 16) : copy<IsLoad>(near, far, bytes, field.word_bytes);
      }
    }
  }

  template <bool IsLoad>
  __device__ static void copy(char* near, char* far, int bytes, int word_bytes) {
#pragma unroll 1
    for (int byte = 0; byte < bytes; byte += word_bytes) {
      IsLoad ? load_word(near + byte, far + byte, word_bytes) : store_word(near + byte, far + byte, word_bytes);
    }
  }

  const tile_pass& pass_;
  const tile& on_;
  four all_[fours]{};
};
#endif

inline namespace SLUICE_DETAIL_COMPILER {

template <int N, class Stages>
struct streamed_loop;

template <int N, std::size_t... S, class... Stage>
struct streamed_loop<N, bundle<std::index_sequence<S...>, Stage...>> {
  bundle<std::index_sequence<S...>, Stage...> stages;
  tile_pass pass;

  void on_cpu(index_t first, index_t last) const {
    const auto words = std::make_unique_for_overwrite<table_word[]>(table_words(static_cast<std::size_t>(pass.bytes)));
    std::vector<stream_sweep> sweeps(static_cast<std::size_t>(pass.steps) * sizeof...(S));
    const int batch = pass.layers.batch;
    for (auto number = static_cast<int>(first); number < last; ++number) {
      const tile own(pass, number, reinterpret_cast<char*>(words.get()));
      const tile_layers core(pass, number);
      for (int step = 0; step < pass.steps; ++step) plan(own, core, step, sweeps.data());
      const auto take = [&](const auto& stage, int layer, const stream_sweep& sweep, int phase, index_t step) {
        box cells = covers(sweep, layer) ? sweep.cells : box{};
        if (N == 2) cells.clip(0, layer, layer + batch);
        for (int row = cells.first[0]; row < cells.last[0] && !cells.empty(); ++row) {
          const int cell = (N == 3 ? (row - own.origin(0)) * own.pitch() : 0) + cells.first[1] - own.origin(1);
          stage.run_on_cpu(own, phase, {layer, row, cells.first[1], cell, own.pitch(), own.cells(), own.ring(), step},
                           cells.last[1]);
        }
      };
      for (int newest = core.first_loaded(); newest - core.lag < core.last; newest += batch) {
        for (int layer = newest; layer < least(newest + batch, core.last_loaded()); ++layer) own.load_on_cpu(layer);
        advance(sweeps.data(), newest, pass.first.get(), take);
        for (int layer = newest - core.lag; layer < least(newest - core.lag + batch, core.last); ++layer) {
          if (layer >= core.first) own.store_on_cpu(layer);
        }
      }
    }
  }

#ifdef __CUDACC__
  __device__ void on_gpu() const {
#ifdef __CUDA_ARCH__
    const tile own(pass, static_cast<int>(blockIdx.x), shared_tile_memory());
    const tile_layers core(pass, static_cast<int>(blockIdx.x));
    const own_moves<N> moves(pass, own);
    auto* sweeps = reinterpret_cast<stream_sweep*>(own.memory() + pass.bytes);
    for (auto step = static_cast<int>(threadIdx.x); step < pass.steps; step += static_cast<int>(blockDim.x))
      plan(own, core, step, sweeps);
    const int batch = N == 3 ? 1 : pass.layers.batch;
    const int ahead = batches_in_flight(N) * batch;
    const int line = static_cast<int>(threadIdx.x) / own.pitch() * rows_in_a_pencil;
    const int offset = static_cast<int>(threadIdx.x) % own.pitch();
    const int column = held(N == 2 && line >= batch ? -1 : own.origin(1) + offset);
    const int cell = held(N == 3 ? line * own.pitch() + offset : offset);
    const auto take = [&](const auto& stage, int layer, const stream_sweep& sweep, int phase, index_t step) {
      const int row = (N == 3 ? own.origin(0) : layer) + line;
      if (covers(sweep, layer))
        stage.run(own, sweep.cells, phase, {layer, row, column, cell, own.pitch(), own.cells(), own.ring(), step});
      __syncthreads();
    };
    const index_t first = pass.first.get();
#pragma unroll 1
    for (int newest = core.first_loaded() - ahead; newest - core.lag < core.last; newest += batch) {
      asm volatile("cp.async.wait_group %0;" ::"n"(batches_in_flight(N) - 1) : "memory");
      __syncthreads();
      moves.load(newest + ahead, 0, core.last_loaded());
      asm volatile("cp.async.commit_group;" ::: "memory");
      if (newest < core.first_loaded()) continue;
      advance(sweeps, newest, first, take);
      moves.store(newest - core.lag, core.first, core.last);
    }
#endif
  }
#endif

 private:
  SLUICE_FN static bool covers(const stream_sweep& sweep, int layer) {
    return N == 2 || (layer >= sweep.first_plane && layer < sweep.last_plane);
  }

  SLUICE_FN void plan(const tile& own, const tile_layers& core, int step, stream_sweep* sweeps) const {
    int left = (pass.steps - step) * pass.reach_of_a_step;
    sweeps += step * index_t{sizeof...(S)};
    ((sweeps[S] = value_in<S>(stages).plan(own, left -= value_in<S>(stages).tiled.reach, core.first, core.last)), ...);
  }

  /// Calls `take` for the batch that each stage of each step can do now.
  template <class Take>
  SLUICE_FN void advance(const stream_sweep* sweeps, int layer, index_t first, const Take& take) const {
    for (int step = 0, phase = 0; step < pass.steps; ++step, sweeps += sizeof...(S)) {
      (take(value_in<S>(stages), layer -= value_in<S>(stages).tiled.lag, sweeps[S], phase, first + step), ...);
      phase = phase + 1 == pass.period ? 0 : phase + 1;
    }
  }
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
