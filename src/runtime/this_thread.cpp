#include "runtime/this_thread.hpp"

#include <pthread.h>

#include <atomic>

#include "runtime/record_pool.hpp"
#include "runtime/throttle.hpp"

namespace sluice::detail {

namespace {

constinit thread_local thread_state state{};

void thread_ends(void* /*unused*/) {
  task_pool().drain(state.task_records);
  storage_pool().drain(state.storage_records);
  if (state.extra_tasks != nullptr) std::exchange(state.extra_tasks, nullptr)->release();
  state.serial = 0;  // A later use, from another destructor, enrols the thread again
}

[[gnu::noinline]] void enrol() {
  static std::atomic<std::uint32_t> threads = 0;
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, thread_ends);
    return made;
  }();
  while (state.serial == 0) state.serial = ++threads;
  pthread_setspecific(key, &state);
}

}  // namespace

thread_state& this_thread() {
  if (state.serial == 0) enrol();
  return state;
}

}  // namespace sluice::detail
