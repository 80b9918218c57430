#include "backends/cuda/stream_mark.hpp"

namespace sluice::detail::cuda {

namespace {

class event_mark final : public stream_mark {
 public:
  event_mark(const context& gpu, cudaStream_t theirs) : gpu_(gpu), stream_(theirs), event_(make_event(gpu)) {
    try_to_record();
  }

  bool has_passed() noexcept override {
    bool is_pending = false;
    if_intact(gpu_, [&] {
      if (!is_recorded_) try_to_record();
      is_pending = !is_recorded_ || cudaEventQuery(event_.get()) == cudaErrorNotReady;
    });
    return !is_pending;
  }

 private:
  // The event would join a capture, and say nothing of the work before that.
  void try_to_record() {
    cudaStreamCaptureStatus capture{};
    const cudaError_t status = cudaStreamIsCapturing(stream_, &capture);
    ignore(status);
    if (status == cudaErrorStreamCaptureImplicit || capture != cudaStreamCaptureStatusNone) return;
    check(cudaEventRecord(event_.get(), stream_), "cudaEventRecord");
    is_recorded_ = true;
  }

  const context& gpu_;
  cudaStream_t stream_;
  event event_;
  bool is_recorded_ = false;
};

}  // namespace

// The per-thread stream may have been another thread's, and the legacy stream follows all of those.
std::unique_ptr<stream_mark> mark_on(const context& gpu, cudaStream_t theirs) {
  return std::make_unique<event_mark>(gpu, theirs == cudaStreamPerThread ? cudaStreamLegacy : theirs);
}

}  // namespace sluice::detail::cuda
