#pragma once

#include <mutex>
#include <unordered_map>

#include "backends/cuda/context.hpp"
#include "backends/cuda/tuning.hpp"
#include "schedule/recent_table.hpp"
#include "task/backend.hpp"

namespace sluice::detail::cuda {

/// What recordable calls have queued on one lane, by function and arguments. They use that lane's objects and scratch.
/// The least recently used goes first. Any thread may call, with the context current.
class recordings {
 public:
  /// It stays valid until the lane is lent to a worker.
  struct recording {
    cudaGraph_t queued = nullptr;  ///< Null if there is none
    std::uint64_t serial = 0;      ///< No other of this lane has had it
  };

  explicit recordings(const context& gpu) : gpu_(gpu) {}

  /// Captures a call that has come before.
  recording_outcome record(task& call);
  recording find(const task& call);
  /// Queues a call that has been recorded, outside any other graph.
  void run(const task& call, cudaStream_t queue);

  void clear() noexcept;
  [[nodiscard]] std::size_t size() const;

 private:
  struct entry {
    call_body body = nullptr;
    std::string arguments;
    graph_handle queued;
    std::uint64_t serial = 0;
    std::uint64_t last_use = 0;
    int refusals = 0;
    int runs_before_retry = 0;
  };

  /// Needs the lock.
  entry* entry_for(const task& call);
  entry& add(const task& call);

  const context& gpu_;
  mutable std::mutex mutex_;
  std::unordered_map<std::uint64_t, entry> kept_;  // By hash
  schedule::recent_table<bool, 2 * tuning::recordings_of_a_lane> seen_;
  std::uint64_t uses_ = 0;
};

}  // namespace sluice::detail::cuda
