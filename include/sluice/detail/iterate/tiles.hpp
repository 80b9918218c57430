// Many steps of a loop on one tile. Each stage covers the core and as much margin as later stages will read.
#pragma once

#include <memory>
#include <sluice/detail/iterate/tiled_stage.hpp>
#include <sluice/detail/iterate/wide_vectors.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {
inline namespace SLUICE_DETAIL_COMPILER {

/// In 1 or 2 dimensions.
template <class Stages>
struct tiled_loop;

template <std::size_t... S, class... Stage>
struct tiled_loop<bundle<std::index_sequence<S...>, Stage...>> {
  bundle<std::index_sequence<S...>, Stage...> stages;
  tile_pass pass;

  void on_cpu(index_t first, index_t last) const {
    const auto words = std::make_unique_for_overwrite<table_word[]>(table_words(static_cast<std::size_t>(pass.bytes)));
    for (index_t number = first; number < last; ++number) {
      const tile own(pass, static_cast<int>(number), reinterpret_cast<char*>(words.get()));
      own.load_on_cpu();
      int left = pass.steps * pass.reach_of_a_step;
      for (int step = 0; step < pass.steps; ++step) {
        const tile_binder binder = tile_binder::of(own, pass.first.get() + step);
        run_with_wide_vectors([&] {
          (value_in<S>(stages).run_on_cpu(own, left -= value_in<S>(stages).reach, step % pass.period, binder), ...);
        });
      }
      own.store_on_cpu();
    }
  }

#ifdef __CUDA_ARCH__
  __device__ void take_steps_on_own_cells(const tile& own, index_t first) const {
    const own_cells mine(own);
    int left = pass.steps * pass.reach_of_a_step;
#pragma unroll 1
    for (int step = 0, phase = 0; step < pass.steps; ++step) {
      (value_in<S>(stages).run_on_own_cells(own, mine, left -= value_in<S>(stages).reach, phase, first + step), ...);
      phase = phase + 1 == pass.period ? 0 : phase + 1;
    }
  }

  __device__ void take_steps(const tile& own, const tile_sweep* sweeps, index_t first) const {
    const threads all{held(static_cast<int>(threadIdx.x)), held(static_cast<int>(blockDim.x))};
#pragma unroll 1
    for (int step = 0, phase = 0; step < pass.steps; ++step, sweeps += sizeof...(S)) {
      (value_in<S>(stages).run(own, sweeps[S], phase, tile_binder::of(own, first + step), all), ...);
      phase = phase + 1 == pass.period ? 0 : phase + 1;
    }
  }
#endif

#ifdef __CUDACC__
  __device__ void on_gpu() const {
#ifdef __CUDA_ARCH__
    const tile own(pass, static_cast<int>(blockIdx.x), dynamic_shared_memory());
    auto* moves = reinterpret_cast<tile_move*>(own.memory() + pass.bytes);
    auto* sweeps = reinterpret_cast<tile_sweep*>(moves + index_t{moves_for_a_field} * pass.field_count);
    own.plan_moves(moves);
    for (auto step = static_cast<int>(threadIdx.x); step < pass.steps; step += static_cast<int>(blockDim.x)) {
      int left = (pass.steps - step) * pass.reach_of_a_step;
      ((sweeps[step * sizeof...(S) + S] =
            value_in<S>(stages).plan(own, left -= value_in<S>(stages).reach, pass.takes_runs)),
       ...);
    }
    __syncthreads();

    const bool keeps_cells = own.cells() <= cells_for_a_thread * static_cast<int>(blockDim.x) &&
                             (value_in<S>(stages).are_tiles_apart && ...);
    const index_t first = pass.first.get();
#pragma unroll 1
    for (int round = 0; round < pass.rounds; ++round) {
      if (round > 0) loop_barrier(pass.barrier).sync();
      own.load(moves, round);
      const index_t step = first + index_t{round} * pass.steps;
      keeps_cells ? take_steps_on_own_cells(own, step) : take_steps(own, sweeps, step);
      __syncthreads();
      own.store(moves, round);
    }
#endif
  }
#endif
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
