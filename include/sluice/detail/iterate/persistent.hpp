// A whole loop as one kernel, which goes through the passes of a plan.
#pragma once

#include <sluice/detail/iterate/loop_kernel.hpp>
#include <sluice/detail/iterate/persistent_stage.hpp>

#ifdef __CUDACC__
SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// In place of the condition of a loop that has none, or one that its kernel cannot test.
struct no_test {
  static constexpr int addresses_in_a_phase = 0;

  __device__ static void find_addresses(const stage_turn& /*now*/) {}
  __device__ static bool call_once(const stage_turn& /*now*/) { return false; }
};

inline namespace SLUICE_DETAIL_COMPILER {

/// `Stages` and `Test` are `persistent_stage`s. Without `MayMeet`, no stage reduces or is serial.
template <class Stages, class Test, int Phases, bool MayMeet>
struct persistent_loop;

template <std::size_t... S, class... Stage, class Test, int Phases, bool MayMeet>
struct persistent_loop<bundle<std::index_sequence<S...>, Stage...>, Test, Phases, MayMeet> {
  bundle<std::index_sequence<S...>, Stage...> stages;
  Test test;
  persistent_run run;
  residency kept;
  stage_pass passes[Phases * (sizeof...(S) + 1)]{};

  __device__ void on_gpu() const {
    const long long began = clock64();
    residents near(kept, run.state, dynamic_shared_memory());
    const index_t first = run.first.get();
    const index_t earlier = run.done != nullptr ? run.state->taken : 0;
    const bool had_held = is_tested && run.every != 0 && *run.has_held;
    if constexpr (!is_plain) {
      for (int phase = 0; phase < run.period && threadIdx.x == 0; ++phase) {
        (value_in<S>(stages).find_addresses(turn_of<S>(near, phase, 0)), ...);
        test.find_addresses(turn_of<sizeof...(S)>(near, 0, 0));
      }
      near.load();
    }

    index_t taken = earlier;
    int batch = had_held ? 0 : (run.done != nullptr ? run.period : static_cast<int>(run.steps));
    for (int turn = 0; batch != 0; ++turn) {
      taken += take_steps(near, first, taken, static_cast<int>(least(batch, run.steps - taken)));
      batch = taken == run.steps || has_held(near) ? 0 : agree(next_batch(began, taken - earlier), turn);
    }
    // No block may store what another has yet to load.
    gridDim.x == 1 ? __syncthreads() : barrier();
    if constexpr (!is_plain) near.store();
    if (run.state == nullptr || (blockIdx.x | threadIdx.x) != 0) return;
    run.state->taken = taken;
    if (run.done != nullptr) *run.done = taken == run.steps || had_held || has_held(near);
    if (!is_tested || run.every == 0) return;
    *run.count += taken - earlier;
    *run.has_held = had_held || has_held(near);
  }

 private:
  static constexpr bool is_tested = !std::same_as<Test, no_test>;
  /// Then the plan could only put a barrier after each stage, and reading it would take longer than a small stage does.
  static constexpr bool is_plain = !MayMeet && ((Stage::addresses_in_a_phase == 0) && ...);

  template <std::size_t K>
  static constexpr int addresses_before = Phases * (0 + ... + (S < K ? Stage::addresses_in_a_phase : 0));

  __device__ static const void** addresses() {
    __shared__ const void* all[addresses_before<sizeof...(S)> + Test::addresses_in_a_phase + 1];
    return all;
  }
  template <std::size_t K>
  __device__ static stage_turn turn_of(const residents& near, int phase, index_t step) {
    return {near, phase, step, is_plain ? nullptr : addresses() + addresses_before<K>};
  }

  __device__ static bool has_held(const residents& near) { return is_tested && near.has_held() != 0; }
  __device__ void barrier() const { loop_barrier(&run.state->barrier).sync(); }

  /// The steps that fill the rest of the time slice, by those so far, or none if few would.
  [[nodiscard]] __device__ int next_batch(long long began, index_t taken) const {
    constexpr float slice_cycles = 2e6F;
    constexpr float most_growth = 128;
    constexpr float most_steps = 1 << 20;
    const float growth = fminf(__fdividef(slice_cycles, static_cast<float>(clock64() - began)) - 1, most_growth);
    const auto steps = static_cast<int>(fminf(growth * static_cast<float>(taken), most_steps));
    return growth < 1 ? 0 : steps - steps % run.period;
  }

  /// Every thread gets the first one's answer.
  [[nodiscard]] __device__ int agree(int batch, int turn) const {
    volatile int& shared = run.state->batches[turn % 2];
    if ((blockIdx.x | threadIdx.x) == 0) shared = batch;
    gridDim.x == 1 ? __syncthreads() : barrier();
    return shared;
  }

  /// From phase 0, after `taken` steps of this run. Returns how many it took before the condition held.
  __device__ int take_steps(residents& near, index_t first, index_t taken, int count) const {
    if constexpr (is_plain) {
      gridDim.x == 1 ? take_plain_steps<true>(near, first + taken, count)
                     : take_plain_steps<false>(near, first + taken, count);
      return count;
    } else {
      const int every = is_tested ? static_cast<int>(least(run.every, count)) : 0;
      const int first_test = every != 0 ? static_cast<int>(least(run.every - 1 - taken % run.every, count)) : count;
      return take_passes(near, first + taken, count, first_test, every);
    }
  }

  template <bool IsOneBlock>
  __device__ void take_plain_steps(const residents& near, index_t first, int count) const {
#pragma unroll 1
    for (int step = 0; step < count;) {
#pragma unroll
      for (int phase = 0; phase < Phases; ++phase, ++step) {
        if (phase > 0 && (phase == run.period || step == count)) break;
        ((value_in<S>(stages).template sweep<IsOneBlock>(turn_of<S>(near, phase, first + step)),
          IsOneBlock ? __syncthreads() : barrier()),
         ...);
      }
    }
  }

  __device__ int take_passes(residents& near, index_t first, int count, int next_test, int every) const {
    int step = 0;
    int phase = 0;
#pragma unroll 1
    for (int next = 0;;) {
      const stage_pass pass = passes[next++];
      ((has_bit(pass.sweeps, S) ? value_in<S>(stages).sweep(turn_of<S>(near, phase, first + step)) : void()), ...);
      const bool is_due = is_tested && step == next_test;
      if (pass.syncs) end_pass(near, pass, phase, first + step, is_due && pass.tests);
      if (!pass.ends_step) continue;
      if (++step == count || (is_due && has_held(near))) return step;
      if (is_due) next_test += every;
      if (Phases == 1 || ++phase == run.period) phase = next = 0;
    }
  }

  __device__ void end_pass(residents& near, const stage_pass& pass, int phase, index_t step, bool tests) const {
    pass.has_barrier ? barrier() : __syncthreads();
    const bool meets = MayMeet && (pass.in_meeting != 0 || tests);
    if (!meets && pass.exchanged == 0) return;
    if (pass.exchanged != 0) near.send_halos(pass.exchanged);
    if (meets && threadIdx.x < warp_threads) meet(near, pass.in_meeting, phase, step, tests);
    if (pass.exchanged != 0) near.receive_halos(pass.exchanged);
    (meets && pass.is_fenced) ? barrier() : __syncthreads();
  }

  __device__ void meet(residents& near, std::uint64_t own, int phase, index_t step, bool tests) const {
    if (gridDim.x > 1) near.begin_meeting();
    ((has_bit(own, S) ? value_in<S>(stages).hand_in(turn_of<S>(near, phase, step)) : void()), ...);
    if (gridDim.x > 1 && blockIdx.x == 0) {
      bool have_all_come = false;
      ((have_all_come |= has_bit(own, S) && value_in<S>(stages).gather(turn_of<S>(near, phase, step))), ...);
      if (!have_all_come) near.await_arrivals();
    }
    if ((blockIdx.x | threadIdx.x) == 0) {
      ((has_bit(own, S) ? value_in<S>(stages).run_if_serial(turn_of<S>(near, phase, step)) : void()), ...);
      if (tests && test.call_once(turn_of<sizeof...(S)>(near, 0, step))) near.has_held() = 1;
    }
    if (gridDim.x > 1) near.share_scalars();
  }
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
#endif
