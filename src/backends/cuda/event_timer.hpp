#pragma once

#include <mutex>
#include <vector>

#include "backends/cuda/context.hpp"
#include "task/backend.hpp"

namespace sluice::detail::cuda {

/// The times at which streams pass events, on the host's clock. Any thread may call. It must outlive its stamps.
class event_timer {
 public:
  explicit event_timer(const context& gpu) : gpu_(gpu) {}

  std::shared_ptr<lane_stamp> stamp(cudaStream_t queue);

 private:
  class event_stamp;

  event take_event();
  void start();
  clock::time_point read(event& passed);

  const context& gpu_;
  std::mutex mutex_;
  std::vector<event> spare_;
  // CUDA gives a difference as a float, so times are taken from a recent event.
  event anchor_;
  clock::time_point anchor_time_;
};

}  // namespace sluice::detail::cuda
