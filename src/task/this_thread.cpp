#include "task/this_thread.hpp"

#include <pthread.h>

#include <atomic>

#include "process/copies.hpp"
#include "task/allowance.hpp"
#include "task/task.hpp"

namespace sluice::detail {

namespace {

constinit thread_local thread_state own_state{};

void thread_ends(void* /*unused*/) {
  task_pool().drain(own_state.task_records);
  storage_pool().drain(own_state.storage_records);
  if (own_state.extra_tasks != nullptr) std::exchange(own_state.extra_tasks, nullptr)->release();
  own_state.serial = 0;  // A later use, from another destructor, enrols the thread again
}

[[gnu::noinline]] thread_state& enrol() {
  put_copy_to_use();
  static std::atomic<std::uint32_t> threads = 0;
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, thread_ends);
    return made;
  }();
  while (own_state.serial == 0) own_state.serial = ++threads;
  pthread_setspecific(key, &own_state);
  return own_state;
}

}  // namespace

thread_state& this_thread() {
  thread_state* self = &own_state;
  asm("" : "+r"(self));  // In a shared library each use of the variable is a call, which g++ would repeat
  return self->serial != 0 ? *self : enrol();
}

const running_body* running_stream_call() {
  const running_body* body = this_thread().running;
  return body != nullptr && body->of != nullptr && body->of->holds_lane() ? body : nullptr;
}

}  // namespace sluice::detail
