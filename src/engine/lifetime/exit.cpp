#include "engine/lifetime/exit.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/host_reserve.hpp"
#include "engine/core.hpp"
#include "engine/lifetime/registry.hpp"
#include "engine/request.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

namespace {

constinit std::atomic<bool> has_drained = false;
alignas(cache_line) constinit std::atomic<bool> has_work_across_runtimes = false;

/// Tasks may give work to a runtime that has been drained, or make a new one, so this goes round until none has.
/// What other threads submit after the first round does not keep it going.
std::vector<core*> drain_runtimes() {
  const must_allocate throughout;
  has_drained = true;
  std::vector<core*> drained;
  bool is_first_round = true;
  do {
    has_work_across_runtimes = false;
    drained.clear();
    for (storage_ref& hold : hold_runtimes()) {
      core& runtime = *drained.emplace_back(hold.get()->owner);
      keep_for_exit(hold);
      if (this_thread().running != nullptr) continue;  // A task called `exit`, and will never end
      if (const auto notice = this_process.exit_notice.load()) notice();
      request question(request::kind::drain);
      if (is_first_round) question.drained_epoch = &runtime.last_epoch_owed;
      question.answer.throws = false;
      question.ask(runtime.queue);
    }
    is_first_round = false;
  } while (has_work_across_runtimes && this_thread().running == nullptr);
  return drained;
}

// A CPU runtime goes on working afterwards. On a GPU, whatever is submitted later fails.
template <bool OnCuda>
void at_exit() {
  this_process.is_exiting = true;
  for (core* each : drain_runtimes()) {
    if (each->traits.device.is_cuda() != OnCuda) continue;
    if (OnCuda) request(request::kind::park).ask(each->queue);
    each->conclude();
  }
  while (has_teardowns() && this_thread().running == nullptr) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  if (OnCuda) this_process.is_cuda_unloading = true;
}

// The main thread's own objects are destroyed before any static one. Draining here lets pending
// tasks finish while the statics that they use, and their kernels' modules, are still there.
struct early_drain {
  early_drain() = default;
  early_drain(const early_drain&) = delete;
  early_drain& operator=(const early_drain&) = delete;
  ~early_drain() {
    if (has_had_a_runtime()) drain_runtimes();
  }
};

}  // namespace

void drain_at_exit(core& started) {
  // Exit hooks run last to first, so one registered after CUDA has started runs before CUDA's own.
  if (started.traits.device.is_cuda()) {
    [[maybe_unused]] static const int hook = std::atexit(at_exit<true>);
  } else {
    [[maybe_unused]] static const int hook = std::atexit(at_exit<false>);
  }
  if (has_drained) started.last_epoch_owed = 0;
}

void watch_main_thread() {
  if (gettid() == getpid()) {
    const thread_local early_drain drains_at_exit;
  }
}

void note_work_across_runtimes() {
  if (!has_work_across_runtimes) has_work_across_runtimes = true;
}

}  // namespace sluice::detail
