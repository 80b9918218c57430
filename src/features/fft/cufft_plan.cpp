#include <cufft.h>

#include <mutex>

#include "backends/cuda/context.hpp"
#include "features/fft/plan.hpp"
#include "submit/feature.hpp"

namespace sluice::detail {

namespace {

const char* reason_for(cufftResult status) {
  switch (status) {
    case CUFFT_ALLOC_FAILED:
      return "there is not enough memory";
    case CUFFT_INVALID_SIZE:
    case CUFFT_NOT_SUPPORTED:
      return "the size is not supported";
    default:
      return "it failed";
  }
}

cufftType type_of(const transform_shape& shape) {
  if (shape.kind == transform_kind::real_to_complex) return shape.is_double ? CUFFT_D2Z : CUFFT_R2C;
  if (shape.kind == transform_kind::complex_to_real) return shape.is_double ? CUFFT_Z2D : CUFFT_C2R;
  return shape.is_double ? CUFFT_Z2Z : CUFFT_C2C;
}

// The planner uses the default stream, which would fail, and break the capture of any blocking stream.
void await_end_of_captures() {
  constexpr auto longest_wait = std::chrono::seconds(5);
  const auto deadline = clock::now() + longest_wait;
  cudaStreamCaptureStatus unused{};
  while (cudaStreamIsCapturing(cudaStreamLegacy, &unused) == cudaErrorStreamCaptureImplicit) {
    static_cast<void>(cudaGetLastError());
    if (clock::now() > deadline) {
      throw error(
          "cuFFT cannot plan while a blocking stream is being captured. Wait for fft::plan_forward or plan_inverse "
          "before the capture, or capture a stream made with cudaStreamNonBlocking");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

/// Each execution is given its own stream and work area, so only queueing them takes turns.
class cufft_plan final : public plan {
 public:
  cufft_plan(const transform_shape& shape, core& owner)
      : shape_(shape), owner_(owner), gpu_(traits_of(owner).device.ordinal()) {
    const cuda::context_scope scope(gpu_);
    await_end_of_captures();
    check(cufftCreate(&handle_));
    std::array<long long, 3> lengths{shape.lengths[0], shape.lengths[1], shape.lengths[2]};
    cufftResult status = cufftSetAutoAllocation(handle_, 0);
    if (status == CUFFT_SUCCESS) {
      status = cufftMakePlanMany64(handle_, shape.rank, lengths.data(), nullptr, 1, 0, nullptr, 1, 0, type_of(shape),
                                   shape.batch, &work_bytes_);
    }
    // The planner returns while the default stream is still copying the address of its tables. No lane follows that.
    const cudaError_t arrival = status == CUFFT_SUCCESS ? cudaStreamSynchronize(cudaStreamLegacy) : cudaSuccess;
    if (status != CUFFT_SUCCESS || arrival != cudaSuccess) cufftDestroy(handle_);
    check(status);
    cuda::check(arrival, "cudaStreamSynchronize");
  }
  cufft_plan(const cufft_plan&) = delete;
  cufft_plan& operator=(const cufft_plan&) = delete;
  ~cufft_plan() override {
    if (is_device_intact(owner_)) cuda::if_intact(gpu_, [this] { cufftDestroy(handle_); });
  }

  [[nodiscard]] index_t work_bytes() const override { return static_cast<index_t>(work_bytes_); }

  void execute(void* in, void* out, bool is_inverse, void* work, stream_handle stream) override {
    const std::scoped_lock lock(mutex_);
    check(cufftSetStream(handle_, stream));
    if (work_bytes_ != 0) check(cufftSetWorkArea(handle_, work));
    const int direction = is_inverse ? CUFFT_INVERSE : CUFFT_FORWARD;
    switch (type_of(shape_)) {
      case CUFFT_C2C:
        return check(cufftExecC2C(handle_, static_cast<float2*>(in), static_cast<float2*>(out), direction));
      case CUFFT_Z2Z:
        return check(cufftExecZ2Z(handle_, static_cast<double2*>(in), static_cast<double2*>(out), direction));
      case CUFFT_R2C:
        return check(cufftExecR2C(handle_, static_cast<float*>(in), static_cast<float2*>(out)));
      case CUFFT_D2Z:
        return check(cufftExecD2Z(handle_, static_cast<double*>(in), static_cast<double2*>(out)));
      case CUFFT_C2R:
        return check(cufftExecC2R(handle_, static_cast<float2*>(in), static_cast<float*>(out)));
      case CUFFT_Z2D:
        return check(cufftExecZ2D(handle_, static_cast<double2*>(in), static_cast<double*>(out)));
    }
  }

 private:
  void check(cufftResult status) const {
    if (status == CUFFT_SUCCESS) return;
    static_cast<void>(cudaGetLastError());
    throw error("cuFFT refused " + shape_.text() + ": " + reason_for(status) + " (result " + std::to_string(status) +
                ")");
  }

  transform_shape shape_;
  core& owner_;
  cuda::context gpu_;
  cufftHandle handle_ = 0;
  std::size_t work_bytes_ = 0;
  std::mutex mutex_;
};

}  // namespace

std::unique_ptr<plan> make_cufft_plan(const transform_shape& shape, core& owner) {
  return std::make_unique<cufft_plan>(shape, owner);
}

}  // namespace sluice::detail
