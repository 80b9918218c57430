#include "backends/cuda/launch.hpp"

#include <map>
#include <sluice/detail/kernel.hpp>

#include "task/storage.hpp"
#include "task/task.hpp"

namespace sluice::detail::cuda {

namespace {

dim3 dim3_of(const unsigned (&sizes)[3]) { return {sizes[0], sizes[1], sizes[2]}; }

void append_parameters(launch& made, task& next) {
  const int count = next.code->parameter_count;
  for (int i = 0; i < count; ++i) made.parameters.push_back(nullptr);
  if (count != 0) next.code->list_parameters(next.arguments, made.parameters.end() - count);
}

}  // namespace

launch one_thread(const void* entry, void* argument, gate& entrance) {
  launch made;
  made.entry = entry;
  made.parameters.push_back(argument);
  made.parameters.push_back(&entrance);
  return made;
}

launch_shaper::launch_shaper(const context& gpu)
    : gpu_(gpu), most_resident_blocks_(gpu.can().processors * (gpu.can().threads_of_a_processor / block_threads)) {}

launch_shaper::kernel_facts launch_shaper::facts_of(const void* entry, unsigned threads) const {
  const std::scoped_lock lock(mutex_);
  kernel_facts& facts = known_[{entry, threads}];
  if (facts.function.status() == cudaSuccess) return facts;
  const device_function kernel(entry);
  // Older code has none of the instructions, whatever it runs on.
  const bool is_for_hopper = kernel.ptx_version() >= 90;
  const capabilities& can = gpu_.can();
  return facts = {.function = kernel,
                  .resident_blocks = kernel.blocks_on_a_processor(threads) * can.processors,
                  .largest_cluster = is_for_hopper ? kernel.largest_cluster(threads, can.largest_cluster) : 0,
                  .may_start_early = is_for_hopper && can.has_programmatic_launch};
}

void launch_shaper::forget_kernels() noexcept {
  const std::scoped_lock lock(mutex_);
  known_.clear();
}

launch launch_shaper::alone(task& next, gate& entrance) const {
  launch made;
  if (next.entry != nullptr) {
    made.entry = next.entry;
    made.grid = dim3_of(next.shape.grid);
    made.block = dim3_of(next.shape.block);
    made.shared_bytes = next.shape.shared_bytes;
    append_parameters(made, next);
    if (next.shape.group_blocks > 1) shape_block_groups(made, next.shape.group_blocks);
    return made;
  }
  made.entry = next.code->entry;
  made.block = block_threads;
  made.parameters.push_back(next.arguments);
  made.parameters.push_back(&entrance);
  append_parameters(made, next);
  index_t blocks = divide_up(next.threads(), block_threads);
  // Saxpy over 2^27 floats on an H100: 575 us with 1 wave, 562 with 32, 588 with a thread an item.
  constexpr index_t waves = 32;
  // What a wave touches should fit the cache, and the threads of a grid must count in 31 bits.
  constexpr index_t most_passes = 16;
  const index_t fewest = next.code->has_brief_items ? std::min(blocks / most_passes, index_t{1} << 22) : 0;
  if (next.shape.group_blocks == 1) blocks = std::clamp(waves * most_resident_blocks_, fewest, blocks);
  // Data in the cache comes so fast that starting blocks shows: 2^22 floats take 7.3 us with 1 wave, 11.3 with 16.
  if (next.code->has_brief_items && blocks > gpu_.can().processors && blocks < waves * most_resident_blocks_) {
    blocks = std::clamp<index_t>(facts_of(made.entry).resident_blocks, 1, blocks);
  }
  made.grid = static_cast<unsigned>(blocks);
  if (next.shape.group_blocks > 1) shape_block_groups(made, next.shape.group_blocks);
  return made;
}

void launch_shaper::shape_block_groups(launch& made, unsigned group_blocks) const {
  const kernel_facts facts = facts_of(made.entry, made.block.x);
  if (std::cmp_less_equal(group_blocks, facts.largest_cluster)) {
    made.how.id = cudaLaunchAttributeClusterDimension;
    made.how.val.clusterDim = {.x = group_blocks, .y = 1, .z = 1};
    return;
  }
  if (!gpu_.can().has_cooperative_launch) {
    made.grid.x = std::max(made.grid.x / group_blocks, 1U);
    return;
  }
  made.how.id = cudaLaunchAttributeCooperative;
  made.how.val.cooperative = 1;
  made.grid.x = static_cast<unsigned>(std::clamp<index_t>(facts.resident_blocks, 1, made.grid.x));
}

cooperative_turn::cooperative_turn(const context& gpu, cudaStream_t queue) : queue_(queue) {
  static std::mutex mutex;
  static auto* const last_by_context = new std::map<unsigned long long, cudaEvent_t>;
  lock_ = std::unique_lock(mutex);
  cudaEvent_t& last = (*last_by_context)[gpu.id()];
  status_ =
      last == nullptr ? cudaEventCreateWithFlags(&last, cudaEventDisableTiming) : cudaStreamWaitEvent(queue, last);
  last_ = last;
}

cooperative_turn::~cooperative_turn() {
  if (status_ == cudaSuccess) ignore(cudaEventRecord(last_, queue_));
}

}  // namespace sluice::detail::cuda
