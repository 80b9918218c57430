#include "backends/cuda/event_timer.hpp"

namespace sluice::detail::cuda {

class event_timer::event_stamp final : public lane_stamp {
 public:
  event_stamp(event_timer& home, event recorded) : home_(home), recorded_(std::move(recorded)) {}

  clock::time_point take() override { return home_.read(recorded_); }

 private:
  event_timer& home_;
  event recorded_;
};

event event_timer::take_event() {
  if (spare_.empty()) {
    cudaEvent_t made = nullptr;
    check(cudaEventCreate(&made), "cudaEventCreate");
    return {made, {&gpu_}};
  }
  event last = std::move(spare_.back());
  spare_.pop_back();
  return last;
}

void event_timer::start() {
  const stream idle = make_stream(gpu_);
  event first = take_event();
  check(cudaEventRecord(first.get(), idle.get()), "cudaEventRecord");
  check(cudaEventSynchronize(first.get()), "cudaEventSynchronize");
  anchor_time_ = clock::now();
  anchor_ = std::move(first);
}

std::shared_ptr<lane_stamp> event_timer::stamp(cudaStream_t queue) {
  const context_scope scope(gpu_);
  const std::scoped_lock lock(mutex_);
  if (!anchor_) start();
  event next = take_event();
  check(cudaEventRecord(next.get(), queue), "cudaEventRecord");
  return std::make_shared<event_stamp>(*this, std::move(next));
}

clock::time_point event_timer::read(event& passed) {
  constexpr float oldest_anchor_ms = 100;
  const context_scope scope(gpu_);
  const std::scoped_lock lock(mutex_);
  check(cudaEventSynchronize(passed.get()), "cudaEventSynchronize");  // A lane's flags come a moment ahead of it
  float ms = 0;
  check(cudaEventElapsedTime(&ms, anchor_.get(), passed.get()), "cudaEventElapsedTime");
  const clock::time_point time =
      anchor_time_ + std::chrono::round<clock::duration>(std::chrono::duration<double, std::milli>(ms));
  if (ms > oldest_anchor_ms) {
    std::swap(anchor_, passed);
    anchor_time_ = time;
  }
  spare_.push_back(std::move(passed));
  return time;
}

}  // namespace sluice::detail::cuda
