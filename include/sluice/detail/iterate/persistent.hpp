// A whole loop as one kernel, which goes through the passes of a plan.
#pragma once

#include <sluice/detail/iterate/persistent_stage.hpp>

#ifdef __CUDACC__
SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// In place of the condition of a loop that has none, or one that its kernel cannot test.
struct no_test {
  __device__ static bool call_once(const residents& /*near*/, int /*phase*/, index_t /*step*/) { return false; }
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

  // Each batch of steps is twice the one before, so a launch that ends after half its slice stays within it.
  __device__ void on_gpu() const {
    constexpr long long slice_cycles = 2'000'000;
    extern __shared__ table_word resident_words[];
    const long long began = clock64();
    residents near(kept, run.state, reinterpret_cast<char*>(resident_words));
    const index_t earlier = run.done != nullptr ? run.state->taken : 0;
    const bool had_held = is_tested && run.every != 0 && *run.has_held;
    position now{.step = run.first.get() + earlier,
                 .to_test = is_tested && run.every != 0 ? run.every - earlier % run.every : -1};
    near.load();

    index_t taken = earlier;
    for (int batch = run.done != nullptr ? run.period : static_cast<int>(run.steps); !had_held;) {
      taken += take_steps(near, now, static_cast<int>(least(batch, run.steps - taken)));
      if (taken == run.steps || has_held(near) || agree(clock64() - began >= slice_cycles / 2, taken)) break;
      if (batch < (1 << 20)) batch *= 2;
    }
    // No block may store what another has yet to load.
    gridDim.x == 1 ? __syncthreads() : barrier();
    near.store();
    if (run.done == nullptr || (blockIdx.x | threadIdx.x) != 0) return;
    run.state->taken = taken;
    *run.done = taken == run.steps || had_held || has_held(near);
    if (!is_tested || run.every == 0) return;
    *run.count += taken - earlier;
    *run.has_held = had_held || has_held(near);
  }

 private:
  static constexpr bool is_tested = !std::same_as<Test, no_test>;

  struct position {
    index_t step;
    index_t to_test;  ///< Steps
  };

  __device__ static bool has_held(const residents& near) { return is_tested && near.has_held() != 0; }
  __device__ static bool holds(const stage_pass& pass, std::size_t stage) {
    return sizeof...(S) == 1 ? pass.last != pass.first : stage >= pass.first && stage < pass.last;
  }
  __device__ void barrier() const { loop_barrier(&run.state->barrier).sync(); }

  /// Every thread gets the first one's answer.
  [[nodiscard]] __device__ bool agree(bool is_time_up, index_t taken) const {
    if (gridDim.x == 1) return __syncthreads_or(threadIdx.x == 0 && is_time_up ? 1 : 0) != 0;
    volatile index_t& end = run.state->time_is_up_at;
    if ((blockIdx.x | threadIdx.x) == 0 && is_time_up) end = taken;
    barrier();
    return end == taken;
  }

  /// From phase 0. Returns how many it took before the condition held.
  __device__ int take_steps(residents& near, position& now, int count) const {
    int taken = 0;
    int phase = 0;
#pragma unroll 1
    for (int next = 0; taken < count;) {
      const stage_pass pass = passes[next++];
      ((holds(pass, S) ? value_in<S>(stages).sweep(near, phase, now.step) : void()), ...);
      const bool is_due = is_tested && now.to_test == 1;
      if (pass.syncs) end_pass(near, pass, phase, now.step, is_due && pass.tests);
      if (!pass.ends_step) continue;
      ++taken;
      ++now.step;
      now.to_test = is_due ? run.every : now.to_test - 1;
      if (is_due && has_held(near)) break;
      if (++phase == run.period) phase = next = 0;
    }
    return taken;
  }

  __device__ void end_pass(residents& near, const stage_pass& pass, int phase, index_t step, bool tests) const {
    pass.has_barrier ? barrier() : __syncthreads();
    const bool meets = MayMeet && (pass.meets || tests);
    if (!meets && pass.exchanged == 0) return;
    if (pass.exchanged != 0) near.send_halos(pass.exchanged);
    if (meets && threadIdx.x < warp_threads) meet(near, pass, phase, step, tests);
    if (pass.exchanged != 0) near.receive_halos(pass.exchanged);
    meets&& pass.is_fenced ? barrier() : __syncthreads();
  }

  __device__ void meet(residents& near, const stage_pass& pass, int phase, index_t step, bool tests) const {
    if (gridDim.x > 1) near.begin_meeting();
    ((holds(pass, S) ? value_in<S>(stages).hand_in(near, phase) : void()), ...);
    if (gridDim.x > 1 && blockIdx.x == 0) {
      bool have_all_come = false;
      ((have_all_come |= holds(pass, S) && value_in<S>(stages).gather(near, phase)), ...);
      if (!have_all_come) near.await_arrivals();
    }
    if ((blockIdx.x | threadIdx.x) == 0) {
      ((holds(pass, S) ? value_in<S>(stages).run_if_serial(near, phase, step) : void()), ...);
      if (tests && test.call_once(near, 0, step)) near.has_held() = 1;
    }
    if (gridDim.x > 1) near.share_scalars();
  }
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
#endif
