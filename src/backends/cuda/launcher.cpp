#include "backends/cuda/launcher.hpp"

#include <cstring>
#include <sluice/detail/kernel.hpp>
#include <string>

#include "backends/annotation.hpp"
#include "backends/cuda/foreign.hpp"
#include "backends/cuda/toolkit.hpp"
#include "task/storage.hpp"
#include "task/task.hpp"

namespace sluice::detail::cuda {

namespace {

std::string text_of(const unsigned (&sizes)[3]) {
  return std::to_string(sizes[0]) + "x" + std::to_string(sizes[1]) + "x" + std::to_string(sizes[2]);
}

std::string describe_failure(const task& failed, cudaError_t status) {
  ignore(status);
  std::string cause = cuda_failure_text(status);
  if (failed.entry != nullptr && !means_missing_code(status)) {
    cause += ", with grid " + text_of(failed.shape.grid) + ", block " + text_of(failed.shape.block) + " and " +
             std::to_string(failed.shape.shared_bytes) + " shared bytes";
  }
  return cause;
}

}  // namespace

void queue_call(task& call, cudaStream_t queue) {
  const last_error theirs(reinterpret_cast<const void*>(call.body));
  theirs.take();
  return_all_scratch();  // The calls of a loop run one after another
  call.body(call.arguments, queue);
  check(theirs.take(), "a CUDA call in the function");
}

launcher::launcher(const context& gpu) : gpu_(gpu), shaper_(gpu) {}

void launcher::prefetch(const task& next, cudaStream_t queue) const {
  for (const access& each : next.accesses()) {
    if (!each.prefetches) continue;
    const cudaMemLocation here{.type = cudaMemLocationTypeDevice, .id = gpu_.ordinal()};
    ignore(toolkit::prefetch(each.memory->address + each.bytes.begin,
                             static_cast<std::size_t>(each.bytes.end - each.bytes.begin), here, 0, queue));
  }
}

void launcher::run(lane& on, std::span<task* const> tasks, backend_listener& listener) {
  on.begin_step();
  admitted_.clear();
  for (task* each : tasks) {
    if (!listener.admit(*each)) continue;
    prefetch(*each, on.handle());
    on.note_member(*each);
    admitted_.push_back(each);
  }
  if (admitted_.empty()) return;
  const annotation range(*admitted_.front());
  admitted_.front()->op->queue_calls != nullptr ? make_calls(on, listener) : launch_admitted(on, listener);
}

bool launcher::admit(lane& on, std::span<task* const> tasks, std::vector<task*>& admitted,
                     backend_listener& listener) const {
  admitted.clear();
  for (task* each : tasks) {
    admitted.push_back(each != nullptr && listener.admit(*each) ? each : nullptr);
    if (admitted.back() == nullptr) continue;
    prefetch(*each, on.handle());
    on.note_member(*each);
  }
  return std::ranges::equal(tasks, admitted);
}

// The tasks after one that fails were admitted too soon, and are asked about again.
void launcher::queue_admitted(const lane& on, std::span<task* const> tasks, std::span<task* const> admitted,
                              backend_listener& listener) const {
  bool has_failed = false;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (has_failed ? tasks[i] == nullptr || !listener.admit(*tasks[i]) : admitted[i] == nullptr) continue;
    try {
      if (admitted[i] == nullptr) throw error("a task that it depends on failed");
      tasks[i]->op->is_recordable ? on.recorded().run(*tasks[i], on.handle()) : queue_alone(*tasks[i], on);
    } catch (const error& cause) {
      listener.fail(*tasks[i], cause.what());
      has_failed = true;
    }
  }
}

void launcher::queue_alone(task& next, const lane& on) const {
  cudaStream_t queue = on.handle();
  if (next.op->queue_calls != nullptr) {
    next.op->queue_calls({&next.arguments, 1}, queue);
  } else if (next.code == nullptr) {
    queue_call(next, queue);
  } else if (const cudaError_t status = launch_alone(next, on); status != cudaSuccess) {
    throw error(describe_failure(next, status));
  }
}

void launcher::make_calls(const lane& on, backend_listener& listener) {
  arguments_.clear();
  for (const task* each : admitted_) arguments_.push_back(each->arguments);
  for (std::size_t next = 0; next < admitted_.size();) {
    try {
      next += admitted_[next]->op->queue_calls(std::span(arguments_).subspan(next), on.handle());
    } catch (const std::exception& cause) {
      listener.fail(*admitted_[next++], cause.what());
    }
  }
}

void launcher::launch_admitted(lane& on, backend_listener& listener) {
  char* table =
      admitted_.size() > 1 ? on.reserve_table(admitted_.size() * row_bytes(*admitted_.front()->code)) : nullptr;
  const cudaError_t shared = table != nullptr ? launch_together(table, on) : cudaSuccess;
  for (task* each : admitted_) {
    const cudaError_t status = table != nullptr ? shared : launch_alone(*each, on);
    if (status != cudaSuccess) listener.fail(*each, describe_failure(*each, status));
    if (status == cudaSuccess && admitted_.size() == 1) on.note_last(*each);
  }
}

cudaError_t launcher::launch_alone(task& next, const lane& on) const {
  cudaStream_t queue = on.handle();
  if (next.suits_copy_engine()) {
    const auto& copy = *static_cast<const copy_arguments*>(next.arguments);
    return cudaMemcpyAsync(copy.to, copy.from, static_cast<std::size_t>(copy.bytes), cudaMemcpyDefault, queue);
  }
  gate open{.counters = on.counters()};
  launch made = shaper_.alone(next, open);
  // The address of a user's kernel may pass to another when a library is unloaded, so it is not looked up ahead.
  const device_function kernel =
      next.entry == nullptr ? shaper_.facts_of(made.entry).function : device_function(made.entry);
  std::optional<cooperative_turn> turn;
  if (made.is_cooperative() && turn.emplace(gpu_, queue).status() != cudaSuccess) return turn->status();
  return kernel.run(made, queue);
}

cudaError_t launcher::launch_together(char* table, const lane& on) {
  const kernel_code& code = *admitted_.front()->code;
  index_t widest = 0;
  char* row = table;
  for (const task* each : admitted_) {
    std::memcpy(row, each->arguments, code.argument_bytes);
    row += row_bytes(code);
    widest = std::max(widest, divide_up(each->threads(), block_threads));
  }
  // Each block reads its row over the link, so there are no more blocks than it takes to fill the GPU.
  constexpr index_t most_passes = 16;
  const index_t blocks = std::min(
      widest, std::max(shaper_.most_resident_blocks() / std::ssize(admitted_), divide_up(widest, most_passes)));
  gate open{.counters = on.counters()};
  launch made = one_thread(code.table_entry, static_cast<void*>(&table), open);
  made.grid = dim3(static_cast<unsigned>(blocks), static_cast<unsigned>(admitted_.size()));
  made.block = block_threads;
  return made.run(on.handle());
}

}  // namespace sluice::detail::cuda
