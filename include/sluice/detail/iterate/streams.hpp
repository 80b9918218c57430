// Many steps of a loop on a long tile. Its layers stream through a ring, and each stage of each step works a few layers
// behind the one before it, as a wavefront. So loads overlap the work, and only the tile's sides have margins.
#pragma once

#include <memory>
#include <sluice/detail/iterate/streamed_stage.hpp>
#include <sluice/detail/iterate/wide_vectors.hpp>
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
/// Some whole warps of a block, with a barrier of their own.
template <int Barrier>
struct warp_team : threads {
  __device__ void sync() const { asm volatile("barrier.sync %0, %1;" ::"n"(Barrier), "r"(stride) : "memory"); }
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
        run_with_wide_vectors([&] { take_on_cpu(stage, own, layer, sweep, phase, step); });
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
    const tile own(pass, static_cast<int>(blockIdx.x), dynamic_shared_memory());
    const tile_layers core(pass, static_cast<int>(blockIdx.x));
    auto* moves = reinterpret_cast<tile_move*>(own.memory() + pass.bytes);
    auto* sweeps = reinterpret_cast<stream_sweep*>(moves + index_t{moves_for_a_field} * pass.field_count);
    own.plan_moves(moves);
    const auto thread = static_cast<int>(threadIdx.x);
    for (int step = thread; step < pass.steps; step += static_cast<int>(blockDim.x)) plan(own, core, step, sweeps);

    const int pitch = N == 3 ? pitch_of_a_plane : own.pitch();
    const auto working = static_cast<int>(round_up(index_t{pass.layers.lines} * pitch, warp_threads));
    const warp_team<1> workers{{thread, working}};
    const warp_team<2> movers{{thread - working, static_cast<int>(blockDim.x) - working}};
    const int batch = N == 3 ? 1 : pass.layers.batch;
    const int ahead = batches_in_flight(N) * batch;
    const int line = held(thread / pitch);
    const int column = held(line < pass.layers.lines ? own.origin(1) + thread % pitch : -1);
    const int cell = held(thread % pitch - (N == 3 ? own.origin(0) * pitch : 0));
    const int cells_in_a_layer = held(own.cells());
    const auto take = [&](const auto& stage, int layer, stream_sweep sweep, int phase, index_t step) {
      box& cells = sweep.cells;
      if constexpr (N == 2) cells.clip(0, layer, layer + batch);
      const bool has_work = covers(sweep, layer) & (column >= cells.first[1]) & (column < cells.last[1]);
      stage.run(own, phase, {layer, 0, column, cell, pitch, cells_in_a_layer, own.ring(), step}, cells.first[0],
                has_work ? ::max(cells.last[0], cells.first[0]) : cells.first[0], line, pass.layers.lines,
                [&] { workers.sync(); });
    };
    const index_t first = pass.first.get();
#pragma unroll 1
    for (int newest = core.first_loaded() - ahead; newest - core.lag - batch < core.last; newest += batch) {
      await_loads_but_the_last<batches_in_flight(N) - 1>();
      __syncthreads();
      __syncthreads();  // Beside the teams' own barriers, compute-sanitizer 13.0 at times overlooks a single one
      if (thread < working) {
        if (newest >= core.first_loaded()) advance(sweeps, newest, first, take);
        continue;
      }
      const int finished = newest - core.lag - batch;
      own.store_layers<N>(moves, ::max(finished, core.first), ::min(finished + batch, core.last), movers.first,
                          movers.stride);
      movers.sync();  // What comes next may take their places
      own.load_layers<N>(moves, newest + ahead, ::min(newest + ahead + batch, core.last_loaded()), movers.first,
                         movers.stride);
      end_batch_of_loads();
    }
#endif
  }
#endif

 private:
  SLUICE_FN static bool covers(const stream_sweep& sweep, int layer) {
    return N == 2 || (layer >= sweep.first_plane && layer < sweep.last_plane);
  }

  template <class Own>
  void take_on_cpu(const Own& stage, const tile& own, int layer, const stream_sweep& sweep, int phase,
                   index_t step) const {
    box cells = sweep.cells;
    if (N == 2) cells.clip(0, layer, layer + pass.layers.batch);
    if (!covers(sweep, layer) || cells.empty()) return;
    for (int row = cells.first[0]; row < cells.last[0]; ++row) {
      const int cell = (N == 3 ? (row - own.origin(0)) * own.pitch() : 0) + cells.first[1] - own.origin(1);
      stage.run_on_cpu(own, phase, {layer, row, cells.first[1], cell, own.pitch(), own.cells(), own.ring(), step},
                       cells.last[1]);
    }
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
