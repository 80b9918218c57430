#include "cuda/gangs.hpp"

#include <map>
#include <sluice/detail/kernel.hpp>

namespace sluice::detail::cuda {

cudaError_t gangs::launch(task& next, cudaStream_t queue) {
  const void* entry = next.code->entry;
  kernel_facts& facts = known_[entry];
  if (facts.resident_blocks == 0) {
    constexpr int hopper = 90;
    cudaFuncAttributes compiled{};
    int per_processor = 0;
    cudaError_t status = cudaFuncGetAttributes(&compiled, entry);
    if (status == cudaSuccess)
      status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_processor, entry, block_threads, 0);
    if (status != cudaSuccess) return status;
    facts = {.resident_blocks = per_processor * processors_,
             .knows_clusters = compiled.ptxVersion >= hopper && gpu_.attribute(cudaDevAttrClusterLaunch) != 0};
  }

  cudaLaunchAttribute how{};
  cudaLaunchConfig_t config{.gridDim = static_cast<unsigned>(next.items / block_threads),
                            .blockDim = block_threads,
                            .dynamicSmemBytes = 0,
                            .stream = queue,
                            .attrs = &how,
                            .numAttrs = 1};
  if (facts.knows_clusters && next.shape.gang <= largest_cluster) {
    how.id = cudaLaunchAttributeClusterDimension;
    how.val.clusterDim = {.x = next.shape.gang, .y = 1, .z = 1};
    return cudaLaunchKernelExC(&config, entry, &next.arguments);
  }
  how.id = cudaLaunchAttributeCooperative;
  how.val.cooperative = 1;
  config.gridDim.x = std::min(config.gridDim.x, static_cast<unsigned>(facts.resident_blocks));
  return launch_in_turn(config, next);
}

// CUDA does not promise progress to two cooperative grids at once, so each follows the one before,
// whichever runtime that came from.
cudaError_t gangs::launch_in_turn(const cudaLaunchConfig_t& config, task& next) {
  static std::mutex mutex;
  static auto* const last_by_context = new std::map<unsigned long long, cudaEvent_t>;
  const std::scoped_lock lock(mutex);
  cudaEvent_t& last = (*last_by_context)[gpu_.id()];
  cudaError_t status = last == nullptr ? cudaEventCreateWithFlags(&last, cudaEventDisableTiming)
                                       : cudaStreamWaitEvent(config.stream, last);
  if (status == cudaSuccess) status = cudaLaunchKernelExC(&config, next.code->entry, &next.arguments);
  return status == cudaSuccess ? cudaEventRecord(last, config.stream) : status;
}

}  // namespace sluice::detail::cuda
