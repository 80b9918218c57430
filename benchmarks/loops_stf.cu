// The two-kernel loop in CUDASTF. Built only when SLUICE_STF_INCLUDE_DIR is set.
#include <cuda/experimental/stf.cuh>

#include "cuda_handles.cuh"
#include "loops.cuh"

namespace bench {
namespace {

void loop_of_stf_tasks(benchmark::State& state, const loop_case& work) {
  namespace stf = cuda::experimental::stf;
  std::vector<float> host = loop_input(work.items);
  stf::stream_ctx context;
  auto a = context.logical_data(stf::make_slice(host.data(), host.size()));
  auto b = context.logical_data(a.shape());
  const auto run = [&] {
    for (int step = 0; step < work.steps; ++step) {
      for (int k = 0; k < 2; ++k, std::swap(a, b)) {
        context.task(a.read(), b.write())->*[&](cudaStream_t on, stf::slice<const float> in, stf::slice<float> out) {
          smoothing(false)<<<blocks_for(work.items), 256, 0, on>>>(in.data_handle(), out.data_handle(), work.items,
                                                                   source_at(step));
        };
      }
    }
    check(cudaDeviceSynchronize());
  };
  time_loop(state, work, run, [&] {
    context.task(a.read(stf::data_place::host()))->*[](cudaStream_t, stf::slice<const float>) {};
    check(cudaDeviceSynchronize());
    return host;
  });
  context.finalize();
}

const registrar loops_with_stf([] {
  for (const int shift : loop_shifts) {
    const loop_case work{loop_kind::two_kernels, 1 << shift, loop_steps(1 << shift)};
    add(case_of("loop", shift) + "cudastf", needs::gpu,
        [=](benchmark::State& state) { loop_of_stf_tasks(state, work); })
        ->UseRealTime()
        ->Iterations(iterations_for(work));
  }
});

}  // namespace
}  // namespace bench
