#pragma once

#include <condition_variable>
#include <deque>
#include <span>

#include "base/sync.hpp"
#include "schedule/fair_queue.hpp"

namespace sluice::detail {

struct task;
class task_runner;

/// Threads for users' host code. Only the dispatcher calls it.
///
/// It aims at a running thread for each core, so it grows when workers sleep. A worker may also spin
/// for a task that is still queued, so it grows too, ever faster, for as long as no task ends.
class worker_pool {
 public:
  explicit worker_pool(task_runner& runner);
  worker_pool(const worker_pool&) = delete;
  worker_pool& operator=(const worker_pool&) = delete;
  ~worker_pool();

  void push(std::span<task* const> tasks, clock::time_point now);
  /// Takes a task back, unless a worker has it.
  bool try_withdraw(task& queued, clock::time_point now);
  void note_end(clock::time_point now);

  /// While this holds, `relieve` must be called from time to time.
  [[nodiscard]] bool has_queue() const { return queued_.load(std::memory_order_relaxed) > 0; }
  void relieve(clock::time_point now);

  [[nodiscard]] std::size_t size() const { return workers_.size(); }
  /// Whether workers that wait should see to what they wait for. It never turns false again.
  [[nodiscard]] bool needs_help() const;

 private:
  struct worker {
    std::thread thread;
    std::atomic<int> id = 0;  // The kernel's
    bool was_asleep = false;
  };

  void serve();
  task* pop();
  void add_thread();
  void try_add_thread();
  [[nodiscard]] std::size_t wanted_running(clock::time_point now) const;
  bool has_running(std::size_t count);

  task_runner& runner_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  schedule::fair_queue<task*> queue_;  // A withdrawn task leaves a null
  std::atomic<std::size_t> queued_ = 0;
  std::size_t busy_ = 0;
  std::uint64_t started_ = 0;
  bool has_spinner_ = false;
  bool stopping_ = false;

  std::deque<worker> workers_;
  std::size_t next_to_recheck_ = 0;
  bool was_refused_a_thread_ = false;
  std::uint64_t started_at_last_look_ = 0;
  clock::time_point next_look_;
  clock::time_point last_growth_;
  // Both since the queue was last empty.
  clock::time_point last_end_;
  clock::duration longest_gap_{};
};

}  // namespace sluice::detail
