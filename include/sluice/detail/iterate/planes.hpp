// Many steps of a loop in 3 dimensions. Planes stream through a ring in each tile, and each stage of each step works a
// few planes behind the one before it, as a wavefront.
#pragma once

#include <memory>
#include <sluice/detail/iterate/tiled_stage.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {
inline namespace SLUICE_DETAIL_COMPILER {

template <class Stages>
struct streamed_loop;

template <std::size_t... S, class... Stage>
struct streamed_loop<bundle<std::index_sequence<S...>, Stage...>> {
  bundle<std::index_sequence<S...>, Stage...> stages;
  tile_pass pass;

  void on_cpu(index_t first, index_t last) const {
    const auto words = std::make_unique_for_overwrite<table_word[]>(table_words(static_cast<std::size_t>(pass.bytes)));
    for (auto number = static_cast<int>(first); number < last; ++number) {
      const tile own(pass, number, reinterpret_cast<char*>(words.get()));
      const planes_of core(pass, number);
      for (int newest = core.first_loaded(); newest < core.last + lag(); ++newest) {
        if (newest < core.last_loaded()) own.load_on_cpu(newest);
        advance(core, newest, pass.first.get(), [&](const auto& stage, int plane, int left, int phase, index_t step) {
          stage.run_on_cpu(own, left, phase, tile_binder::of(own, step, plane));
        });
        if (newest - lag() >= core.first) own.store_on_cpu(newest - lag());
      }
    }
  }

#ifdef __CUDACC__
  __device__ void on_gpu() const {
#ifdef __CUDA_ARCH__
    const tile own(pass, static_cast<int>(blockIdx.x), shared_tile_memory());
    const planes_of core(pass, static_cast<int>(blockIdx.x));
    const own_cells mine(own);
    const index_t first = pass.first.get();
    auto* moves = reinterpret_cast<tile_move*>(own.memory() + pass.bytes);
    own.plan_moves(moves);
#pragma unroll 1
    for (int newest = core.first_loaded() - planes_in_flight; newest <= core.last + lag(); ++newest) {
      asm volatile("cp.async.wait_group %0;" ::"n"(planes_in_flight - 1) : "memory");
      __syncthreads();
      if (newest + planes_in_flight < core.last_loaded()) own.load_plane(moves, newest + planes_in_flight);
      asm volatile("cp.async.commit_group;" ::: "memory");
      if (newest - lag() > core.first) own.store_plane(moves, newest - lag() - 1);
      advance(core, newest, first, [&](const auto& stage, int plane, int left, int phase, index_t step) {
        stage.run_on_own_cells(own, mine, left, phase, step, plane);
      });
    }
#endif
  }
#endif

 private:
  /// Those of a tile's core.
  struct planes_of {
    SLUICE_FN planes_of(const tile_pass& all, int number)
        : first(all.planes.first + number / (all.down * all.across) * all.planes.core),
          last(static_cast<int>(least(first + all.planes.core, all.planes.last))),
          margin(all.steps * all.reach_of_a_step) {}

    [[nodiscard]] SLUICE_FN int first_loaded() const { return first > margin ? first - margin : 0; }
    [[nodiscard]] SLUICE_FN int last_loaded() const { return last + margin; }

    int first;
    int last;
    int margin;
  };

  /// How far the last stage is behind the newest plane.
  [[nodiscard]] SLUICE_FN int lag() const { return pass.steps * pass.planes.lag_of_a_step; }

  /// Calls `take` for the plane that each stage of each step can do now.
  template <class Take>
  SLUICE_FN void advance(const planes_of& core, int plane, index_t first, const Take& take) const {
    int left = core.margin;
    for (int step = 0, phase = 0; step < pass.steps; ++step) {
      const auto one = [&](const auto& stage) {
        plane -= stage.lag;
        left -= stage.reach;
        const range& own = stage.body.ranges[0];
        if (plane >= core.first - left && plane < core.last + left && plane >= 0 && plane >= own.first &&
            plane < own.last) {
          take(stage, plane, left, phase, first + step);
        }
      };
      (one(value_in<S>(stages)), ...);
      phase = phase + 1 == pass.period ? 0 : phase + 1;
    }
  }
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
