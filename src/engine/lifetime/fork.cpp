#include "engine/lifetime/fork.hpp"

#include <pthread.h>

#include "base/host_reserve.hpp"
#include "engine/bridge.hpp"
#include "engine/lifetime/registry.hpp"
#include "engine/waiting/wait_graph.hpp"
#include "memory/borrow_registry.hpp"
#include "memory/exchange_registry.hpp"
#include "memory/late_releases.hpp"
#include "process/lifetime.hpp"
#include "process/modules.hpp"
#include "task/this_thread.hpp"

namespace sluice::detail {

namespace {

void before_fork() {
  bridge::order_mutex().lock();
  registry_mutex().lock();
  borrows().mutex().lock();
  exchanges().mutex().lock();
  late_releases_mutex().lock();
  task_pool().mutex().lock();
  storage_pool().mutex().lock();
  modules_mutex().lock();
  wait_graph_mutex().lock();
  host_reserve_mutex().lock();
}

void after_fork() {
  host_reserve_mutex().unlock();
  wait_graph_mutex().unlock();
  modules_mutex().unlock();
  storage_pool().mutex().unlock();
  task_pool().mutex().unlock();
  late_releases_mutex().unlock();
  exchanges().mutex().unlock();
  borrows().mutex().unlock();
  registry_mutex().unlock();
  bridge::order_mutex().unlock();
}

void after_fork_in_child() {
  ++this_process.forks;
  forget_teardowns();
  borrows().clear_locked();
  exchanges().clear_locked();
  forget_late_releases_locked();
  clear_wait_graph_locked();
  after_fork();
}

}  // namespace

void prepare_for_forks() {
  [[maybe_unused]] static const int installed = pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

}  // namespace sluice::detail
