// The loop until convergence by hand, as a WHILE node with many steps in a pass. Any step can be the last: the kernels
// after it store nothing.
#include "dependent_launch.cuh"
#include "grid.cuh"
#include "loops.cuh"

namespace bench {
namespace {

// It does not divide the steps, so the last pass stops part of the way through.
constexpr int steps_in_a_pass = 60;
constexpr int unrolled_block = 256;

struct alignas(8) progress {
  int steps;
  int is_done;
};

// A step's second kernel is given `after`. That is not `before`, which its other blocks may not have read yet.
__global__ void smooth_unless_done(const float* in, float* out, int count, const progress* before, progress* after,
                                   int last_step) {
  await_predecessor();
  const int i = global_x();
  if (i >= count) return;
  const progress now = *before;
  float value = smoothed(in, i, count, 0.0f);  // NOLINT(misc-const-correctness): an output of the asm
  asm volatile("" : "+f"(value));  // So the loads overlap with that of the record, and do not wait for its test
  if (now.is_done == 0) out[i] = value;
  if (after != nullptr && i == 0)
    *after = now.is_done != 0 ? now : progress{now.steps + 1, now.steps == last_step ? 1 : 0};
}

__global__ void end_pass(cudaGraphConditionalHandle goes_on, const progress* now) {
  cudaGraphSetConditional(goes_on, now->is_done != 0 ? 0 : 1);
}

void as_unrolled_while(benchmark::State& state, const loop_case& work) {
  const auto arrays = arrays_for(work);
  float* a = arrays->front().get();
  float* b = arrays->back().get();
  const auto records = make_device_array<progress>(2);
  const unsigned blocks = blocks_covering(work.items, unrolled_block);
  const stream queue = make_stream();
  const executable until = instantiate(capture_while(queue.get(), [&](cudaGraphConditionalHandle goes_on) {
    progress* before = records.get();
    progress* after = before + 1;
    const auto smooth = [&](const float* in, float* out, progress* record) {
      launch_kernel(queue.get(), true, blocks, unrolled_block, smooth_unless_done, in, out, work.items, before, record,
                    work.steps - 1);
    };
    for (int step = 0; step < steps_in_a_pass; ++step, std::swap(before, after)) {
      smooth(a, b, nullptr);
      smooth(b, a, after);
    }
    end_pass<<<1, 1, 0, queue.get()>>>(goes_on, before);
  }));
  const auto run = [&] {
    check(cudaMemsetAsync(records.get(), 0, sizeof(progress), queue.get()));
    launch_and_wait(until, queue.get());
  };
  time_loop(state, work, run, [&] { return download(a, work.items); });
}

const registrar unrolled_by_hand([] {
  for (const int shift : launch_shifts) {
    const loop_case work{loop_kind::two_kernels_no_source, 1 << shift, loop_steps(1 << shift)};
    add(case_of("until", shift) + "while_unrolled", needs::gpu,
        [=](benchmark::State& state) { as_unrolled_while(state, work); })
        ->UseRealTime()
        ->Iterations(iterations_for(work));
  }
});

}  // namespace
}  // namespace bench
