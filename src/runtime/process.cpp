#include "runtime/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include "runtime/borrow_registry.hpp"
#include "runtime/core.hpp"
#include "runtime/record_pool.hpp"

namespace sluice::detail {

std::atomic<unsigned> forks_so_far = 0;

namespace {

std::atomic<bool> cuda_is_unloading = false;

std::atomic<void (*)()> exit_notice = nullptr;

struct roster {
  std::mutex mutex;
  std::vector<core*> cores;
  std::vector<storage_ref> holds;  // Keep runtimes alive from the exit on
  std::atomic<int> teardowns = 0;
};

// Never destroyed: runtimes outlive static objects.
roster& runtimes() {
  static auto* const all = new roster;
  return *all;
}

void before_fork() {
  runtimes().mutex.lock();
  borrows().mutex().lock();
  task_pool().mutex().lock();
  storage_pool().mutex().lock();
}

void after_fork() {
  storage_pool().mutex().unlock();
  task_pool().mutex().unlock();
  borrows().mutex().unlock();
  runtimes().mutex.unlock();
}

void after_fork_in_child() {
  ++forks_so_far;
  runtimes().teardowns = 0;
  borrows().clear_locked();
  after_fork();
}

std::vector<core*> hold_runtimes() {
  roster& all = runtimes();
  const std::scoped_lock lock(all.mutex);
  std::vector<core*> held;
  for (core* each : all.cores) {
    if (each->is_from_before_fork()) continue;
    all.holds.push_back(allocate_token(*each));
    held.push_back(each);
  }
  return held;
}

void drain(core& runtime) {
  if (this_thread().running != nullptr) return;  // A task called `exit`, and will never end
  if (const auto notice = exit_notice.load()) notice();
  request drained(request::kind::drain);
  drained.answer.throws = false;
  runtime.ask(drained);
}

// A CPU runtime goes on working afterwards. On a GPU, whatever is submitted later fails.
template <bool OnCuda>
void at_exit() {
  for (core* each : hold_runtimes()) {
    if (each->traits.device.is_cuda() != OnCuda) continue;
    drain(*each);
    if (OnCuda) {
      request parked(request::kind::park);
      each->ask(parked);
    }
    each->conclude();
  }
  while (runtimes().teardowns > 0 && this_thread().running == nullptr) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  if (OnCuda) cuda_is_unloading = true;
}

// The main thread's own objects are destroyed before any static one. Draining here lets pending
// tasks finish while the statics that they use, and their kernels' modules, are still there.
struct early_drain {
  early_drain() = default;
  early_drain(const early_drain&) = delete;
  early_drain& operator=(const early_drain&) = delete;
  ~early_drain() {
    for (core* each : hold_runtimes()) drain(*each);
  }
};

[[gnu::constructor]] void watch_main_thread() {
  if (gettid() == getpid()) {
    const thread_local early_drain drains_at_exit;
  }
}

}  // namespace

bool is_cuda_unloading() { return cuda_is_unloading.load(std::memory_order_relaxed); }

index_t host_memory_bytes() { return static_cast<index_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE); }

void give_notice_of_exit(void (*notice)()) { exit_notice = notice; }

void enlist(core& started) {
  [[maybe_unused]] static const int forks = pthread_atfork(before_fork, after_fork, after_fork_in_child);
  // Exit hooks run last to first, so one registered after CUDA has started runs before CUDA's own.
  if (started.traits.device.is_cuda()) {
    [[maybe_unused]] static const int hook = std::atexit(at_exit<true>);
  } else {
    [[maybe_unused]] static const int hook = std::atexit(at_exit<false>);
  }
  const std::scoped_lock lock(runtimes().mutex);
  runtimes().cores.push_back(&started);
}

bool try_begin_teardown(core& finished) {
  roster& all = runtimes();
  const std::scoped_lock lock(all.mutex);
  if (finished.storages != 0) return false;
  std::erase(all.cores, &finished);
  ++all.teardowns;
  return true;
}

void end_teardown() { --runtimes().teardowns; }

}  // namespace sluice::detail
