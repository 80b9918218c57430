// A cuFFT plan with a stream of its own, for the hand-written variants.
#pragma once

#include <cufft.h>

#include "cuda_handles.cuh"
#include "fft.hpp"

namespace bench {

inline void check_fft(cufftResult status) {
  if (status != CUFFT_SUCCESS) throw std::runtime_error("cuFFT failed with " + std::to_string(status));
}

class stream_plan {
 public:
  stream_plan(index_t length, index_t batch) : points_(static_cast<std::size_t>(length * batch)) {
    check_fft(cufftPlan1d(&plan_, static_cast<int>(length), CUFFT_C2C, static_cast<int>(batch)));
    check(cudaStreamSynchronize(cudaStreamLegacy));  // The planner leaves copies there
    check_fft(cufftSetStream(plan_, queue_.get()));
  }
  stream_plan(const stream_plan&) = delete;
  stream_plan& operator=(const stream_plan&) = delete;
  ~stream_plan() { cufftDestroy(plan_); }

  void on_device(point* in, point* out) const {
    check_fft(cufftExecC2C(plan_, reinterpret_cast<float2*>(in), reinterpret_cast<float2*>(out), CUFFT_FORWARD));
  }

  /// A short last call transforms some stale points too.
  void host_to_host(std::span<const point> in, point* out) {
    if (!device_) device_ = make_device_array<point>(points_);
    check(cudaMemcpyAsync(device_.get(), in.data(), in.size_bytes(), cudaMemcpyDefault, queue_.get()));
    on_device(device_.get(), device_.get());
    check(cudaMemcpyAsync(out, device_.get(), in.size_bytes(), cudaMemcpyDefault, queue_.get()));
  }

  void wait() const { check(cudaStreamSynchronize(queue_.get())); }

 private:
  std::size_t points_;
  stream queue_ = make_stream();
  cufftHandle plan_ = 0;
  device_array<point> device_;
};

}  // namespace bench
