#include "base/threads.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include "base/cores.hpp"
#include "base/host_reserve.hpp"

namespace sluice::detail {

namespace {

constinit thread_local std::uintptr_t spare_stack_ends = UINTPTR_MAX;

std::uintptr_t stack_pointer() { return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)); }

void note_stack() {
  pthread_attr_t usual;
  std::size_t bytes = 0;
  pthread_attr_init(&usual);
  pthread_attr_getstacksize(&usual, &bytes);
  pthread_attr_destroy(&usual);
  spare_stack_ends = stack_pointer() - bytes / 8;
}

struct stack_extent {
  void* lowest = nullptr;
  std::size_t bytes = 0;
};

stack_extent own_stack() {
  stack_extent found;
  pthread_attr_t own;
  if (pthread_getattr_np(pthread_self(), &own) != 0) return found;
  pthread_attr_getstack(&own, &found.lowest, &found.bytes);
  pthread_attr_destroy(&own);
  return found;
}

}  // namespace

blocked_signals::blocked_signals() {
  sigset_t blocked;
  sigfillset(&blocked);
  // These are about what the thread itself does.
  for (const int own : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPIPE, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP, SIGXFSZ}) {
    sigdelset(&blocked, own);
  }
  pthread_sigmask(SIG_BLOCK, &blocked, &before_);
}

blocked_signals::~blocked_signals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

std::thread start_thread(const char* name, std::function<void()> work) {
  const blocked_signals inherited;
  return std::thread([name, run = std::move(work)] {
    pthread_setname_np(pthread_self(), name);
    use_all_cores();
    note_stack();
    const must_allocate throughout;
    run();
  });
}

int thread_priority() {
  constexpr int below_any_nice_value = -100;
  return sched_getscheduler(0) == SCHED_IDLE ? below_any_nice_value : -getpriority(PRIO_PROCESS, 0);
}

bool has_spare_stack() { return stack_pointer() > spare_stack_ends; }

index_t stack_left() {
  thread_local const stack_extent own = own_stack();  // For the main thread, asking reads a file
  const std::uintptr_t left = stack_pointer() - reinterpret_cast<std::uintptr_t>(own.lowest);
  return left < own.bytes ? static_cast<index_t>(left) : 0;
}

}  // namespace sluice::detail
