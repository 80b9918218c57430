#include "cuda/launcher.hpp"

#include <nvtx3/nvToolsExt.h>

#include <cstring>
#include <sluice/detail/kernel.hpp>
#include <string>

#include "cuda/byte_kernels.hpp"
#include "runtime/storage.hpp"

namespace sluice::detail::cuda {

namespace {

const kernel_code& code_of(const task& next) {
  if (next.op == operation::copy) return copy_kernel();
  return next.op == operation::fill ? fill_kernel() : *next.code;
}

index_t divide_up(index_t a, index_t b) { return (a + b - 1) / b; }

/// The blocks that give each item a thread.
index_t blocks_for(const task& next) {
  return divide_up(next.items, block_threads * (next.op == operation::kernel ? 1 : bytes_per_thread));
}

std::size_t row_bytes(const task& next) { return table_words(code_of(next).argument_bytes) * sizeof(table_word); }

dim3 dim3_of(const unsigned (&sizes)[3]) { return {sizes[0], sizes[1], sizes[2]}; }

std::string text_of(const unsigned (&sizes)[3]) {
  return std::to_string(sizes[0]) + "x" + std::to_string(sizes[1]) + "x" + std::to_string(sizes[2]);
}

void report(task& failed, cudaError_t status, backend_listener& listener) {
  ignore(status);
  std::string cause = std::string(cudaGetErrorString(status)) + " (" + cudaGetErrorName(status) + ")";
  if (failed.entry != nullptr) {
    cause += ", with grid " + text_of(failed.shape.grid) + ", block " + text_of(failed.shape.block) + " and " +
             std::to_string(failed.shape.shared_bytes) + " shared bytes";
  }
  listener.fail(failed, cause);
}

}  // namespace

launcher::launcher(const context& gpu)
    : gpu_(gpu),
      gangs_(gpu),
      resident_blocks_(index_t{gpu.attribute(cudaDevAttrMultiProcessorCount)} *
                       (gpu.attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / block_threads)),
      can_prefetch_(gpu.attribute(cudaDevAttrConcurrentManagedAccess) != 0) {}

void launcher::prefetch(const task& next, cudaStream_t queue) const {
  for (const access& each : next.accesses()) {
    if (!each.prefetches || !can_prefetch_) continue;
    const cudaMemLocation here{.type = cudaMemLocationTypeDevice, .id = gpu_.ordinal()};
    ignore(cudaMemPrefetchAsync(each.memory->address + each.bytes.begin,
                                static_cast<std::size_t>(each.bytes.end - each.bytes.begin), here, 0, queue));
  }
}

void launcher::run(lane& on, std::span<task* const> tasks, backend_listener& listener) {
  admitted_.clear();
  for (task* each : tasks) {
    if (!listener.admit(*each)) continue;
    prefetch(*each, on.handle());
    admitted_.push_back(each);
  }
  if (admitted_.empty()) return;
  nvtxRangePushA(admitted_.front()->at.call);
  char* table = admitted_.size() > 1 ? on.reserve_table(admitted_.size() * row_bytes(*admitted_.front())) : nullptr;
  const cudaError_t shared = table != nullptr ? launch_together(table, on.handle()) : cudaSuccess;
  for (task* each : admitted_) {
    const cudaError_t status = table != nullptr ? shared : launch_alone(*each, on.handle());
    if (status != cudaSuccess) report(*each, status, listener);
  }
  nvtxRangePop();
}

cudaError_t launcher::launch_alone(task& next, cudaStream_t queue) {
  if (next.entry != nullptr) return launch_as_written(next, queue);
  if (next.shape.gang > 1) return gangs_.launch(next, queue);
  if (next.op == operation::copy && !next.is_shareable) {
    const auto& copy = *static_cast<const copy_arguments*>(next.arguments);
    return cudaMemcpyAsync(copy.to, copy.from, static_cast<std::size_t>(copy.bytes), cudaMemcpyDefault, queue);
  }
  // Saxpy over 2^27 floats on an H100: 575 us with 1 wave, 562 with 32, 588 with a thread an item.
  constexpr index_t waves = 32;
  const auto blocks = static_cast<unsigned>(std::min(blocks_for(next), waves * resident_blocks_));
  return cudaLaunchKernel(code_of(next).entry, blocks, block_threads, &next.arguments, 0, queue);
}

cudaError_t launcher::launch_as_written(task& next, cudaStream_t queue) {
  parameters_.resize(static_cast<std::size_t>(next.code->parameter_count));
  next.code->list_parameters(next.arguments, parameters_.data());
  const auto attempt = [&] {
    return cudaLaunchKernel(next.entry, dim3_of(next.shape.grid), dim3_of(next.shape.block), parameters_.data(),
                            next.shape.shared_bytes, queue);
  };
  const cudaError_t status = attempt();
  // More than 48 KiB of shared memory must be asked for, once for each kernel.
  const bool may_lack_shared = status == cudaErrorInvalidValue && next.shape.shared_bytes > 0;
  if (!may_lack_shared || cudaFuncSetAttribute(next.entry, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                               static_cast<int>(next.shape.shared_bytes)) != cudaSuccess) {
    return status;
  }
  ignore(status);
  return attempt();
}

cudaError_t launcher::launch_together(char* table, cudaStream_t queue) {
  const kernel_code& code = code_of(*admitted_.front());
  const std::size_t stride = row_bytes(*admitted_.front());
  index_t widest = 0;
  char* row = table;
  for (const task* each : admitted_) {
    std::memcpy(row, each->arguments, code.argument_bytes);
    row += stride;
    widest = std::max(widest, blocks_for(*each));
  }
  // Each block reads its row over the link, so there are no more blocks than it takes to fill the GPU.
  constexpr index_t most_passes = 16;
  const index_t blocks =
      std::min(widest, std::max(resident_blocks_ / std::ssize(admitted_), divide_up(widest, most_passes)));
  void* parameter = static_cast<void*>(&table);
  return cudaLaunchKernel(code.table_entry,
                          dim3(static_cast<unsigned>(blocks), static_cast<unsigned>(admitted_.size())), block_threads,
                          &parameter, 0, queue);
}

}  // namespace sluice::detail::cuda
