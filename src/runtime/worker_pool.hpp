#pragma once

#include <condition_variable>
#include <functional>
#include <span>
#include <vector>

#include "runtime/sync.hpp"
#include "schedule/fair_queue.hpp"

namespace sluice::detail {

struct task;

/// Threads for users' host code. That code may block, so the pool grows when its queue stands still.
/// Only the dispatcher calls it.
class worker_pool {
 public:
  explicit worker_pool(std::function<void(task&)> run);
  worker_pool(const worker_pool&) = delete;
  worker_pool& operator=(const worker_pool&) = delete;
  ~worker_pool();

  void push(std::span<task* const> tasks);

  /// While this holds, `relieve` must be called from time to time.
  [[nodiscard]] bool has_queue() const { return queued_.load(std::memory_order_relaxed) > 0; }
  void relieve(clock::time_point now);

  [[nodiscard]] std::size_t size() const { return threads_.size(); }

 private:
  void serve();
  void try_add_thread();

  std::function<void(task&)> run_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  schedule::fair_queue<task*> queue_;
  std::atomic<std::size_t> queued_ = 0;
  std::size_t busy_ = 0;
  std::uint64_t started_ = 0;
  bool has_spinner_ = false;
  bool stopping_ = false;

  std::vector<std::thread> threads_;
  std::uint64_t started_at_last_look_ = 0;
  clock::time_point last_look_;
};

}  // namespace sluice::detail
