#include "task/operation.hpp"

#include "schedule/tuning.hpp"
#include "task/storage.hpp"
#include "task/task.hpp"
#include "task/tuning.hpp"

namespace sluice::detail {

namespace {

/// A large copy over the link has an engine of its own, which a graph would leave idle.
bool is_large_transfer(const task& launch) {
  return launch.suits_copy_engine() && std::ranges::any_of(launch.accesses(), [](const access& each) {
           return each.memory->kind == memory_kind::pinned;
         });
}

/// Blocks that wait for each other keep their sizes, since CUDA does not say that their node may take others.
std::uint32_t form_of(const task& launch) { return launch.shape.group_blocks == 1 ? 0 : hash_of_sizes(launch); }

schedule::executor executor_of(const operation& call) {
  using schedule::executor;
  if (!call.uses_lane) return executor::host;
  if (call.started_by == starter::dispatcher) return executor::device;
  return call.started_by == starter::worker && !call.is_loop ? executor::call : executor::stream;
}

}  // namespace

std::uint32_t guessed_microseconds(const task& launch) {
  const index_t by_threads = launch.threads() / tuning::threads_a_microsecond;
  if (by_threads == 0) return 1;
  index_t bytes = 0;
  for (const access& each : launch.accesses()) bytes += each.box().bytes();
  return static_cast<std::uint32_t>(1 + std::min({by_threads, bytes / tuning::bytes_a_microsecond, index_t{1} << 20}));
}

schedule::task_traits launch_traits(const task& launch) {
  return {.code = reinterpret_cast<std::uintptr_t>(launch.entry != nullptr ? launch.entry : launch.code),
          .work = launch.items,
          .source = launch.source,
          .where = schedule::executor::device,
          .shareable = launch.is_shareable,
          .mergeable = launch.has_table_form && launch.threads() <= tuning::mergeable_threads,
          .is_awaited = launch.wakes != nullptr,
          .weight = is_large_transfer(launch) ? 0 : guessed_microseconds(launch),
          .form = form_of(launch)};
}

schedule::task_traits call_traits(const task& call) {
  constexpr index_t least_weight = 4;
  const index_t weight = least_weight + std::min(call.items / tuning::bytes_a_microsecond, index_t{1} << 20);
  return {.code = reinterpret_cast<std::uintptr_t>(call.body),
          .work = call.items,
          .source = call.source,
          .where = executor_of(*call.op),
          .is_awaited = call.wakes != nullptr,
          .weight = call.op->is_recordable ? static_cast<std::uint32_t>(weight) : 0};
}

schedule::task_traits batched_call_traits(const task& call, index_t in_a_step) {
  schedule::task_traits traits = call_traits(call);
  traits.code = reinterpret_cast<std::uintptr_t>(call.op);
  traits.shareable = in_a_step > 1;
  if (traits.shareable) traits.work = schedule::tuning::work_per_launch / in_a_step;
  return traits;
}

}  // namespace sluice::detail
