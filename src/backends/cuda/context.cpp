#include "backends/cuda/context.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <sluice/detail/draft.hpp>
#include <string>

#include "backends/backends.hpp"
#include "backends/cuda/driver.hpp"
#include "base/threads.hpp"
#include "process/lifetime.hpp"

namespace sluice::detail::cuda {

struct driver_calls {
  PFN_cuCtxGetCurrent_v4000 get_current = find_in_driver<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent");
  PFN_cuCtxSetCurrent_v4000 set_current = find_in_driver<PFN_cuCtxSetCurrent_v4000>("cuCtxSetCurrent");
  PFN_cuCtxPushCurrent_v4000 push = find_in_driver<PFN_cuCtxPushCurrent_v4000>("cuCtxPushCurrent");
  PFN_cuCtxPopCurrent_v4000 pop = find_in_driver<PFN_cuCtxPopCurrent_v4000>("cuCtxPopCurrent");
  PFN_cuCtxGetId_v12000 get_id = find_in_driver<PFN_cuCtxGetId_v12000>("cuCtxGetId");
  PFN_cuPointerGetAttributes_v7000 attributes =
      find_in_driver<PFN_cuPointerGetAttributes_v7000>("cuPointerGetAttributes");
};

namespace {

pointer_facts ask_about(PFN_cuPointerGetAttributes_v7000 attributes, const void* address) {
  unsigned type = 0;
  unsigned is_managed = 0;
  int ordinal = 0;
  void* on_device = nullptr;
  std::array asked{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
  std::array<void*, asked.size()> answers{&type, &is_managed, &ordinal, static_cast<void*>(&on_device)};
  using kind = pointer_facts::kind;
  if (attributes(asked.size(), asked.data(), answers.data(), reinterpret_cast<CUdeviceptr>(address)) != CUDA_SUCCESS) {
    return {};
  }
  if (is_managed != 0) return {.what = kind::managed, .ordinal = ordinal};
  if (type == CU_MEMORYTYPE_DEVICE) return {.what = kind::device, .ordinal = ordinal};
  return {.what = type == CU_MEMORYTYPE_HOST && on_device == address ? kind::pinned : kind::unknown};
}

/// The driver's call, if anything in the process has loaded the driver.
PFN_cuPointerGetAttributes_v7000 attributes_if_loaded() {
  static std::atomic<PFN_cuPointerGetAttributes_v7000> found = nullptr;
  static std::atomic<unsigned long long> loads_when_searched = 0;
  if (found.load() != nullptr) return found;
  unsigned long long loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* count) {
        *static_cast<unsigned long long*>(count) = info->dlpi_adds;
        return 1;
      },
      &loads);
  if (loads == loads_when_searched) return found;
  if (void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) {
    found = reinterpret_cast<PFN_cuPointerGetAttributes_v7000>(dlsym(library, "cuPointerGetAttributes"));
  }
  loads_when_searched = loads;
  return found;
}

}  // namespace

void throw_failure(cudaError_t status, const char* call) {
  ignore(status);
  throw error(std::string(call) + ": " + cuda_failure_text(status));
}

context::context(int ordinal) : ordinal_(ordinal) {
  int count = 0;
  const cudaError_t status = is_cuda_unloading() ? cudaErrorCudartUnloading : cudaGetDeviceCount(&count);
  if (status != cudaSuccess || ordinal < 0 || ordinal >= count) {
    ignore(status);
    throw error("there is no GPU cuda:" + std::to_string(ordinal) + ": " +
                (status == cudaSuccess ? "the machine has " + std::to_string(count) : cudaGetErrorString(status)));
  }
  capabilities_ = capabilities_of(ordinal);
  static const driver_calls calls;
  driver_ = &calls;
  CUcontext before = nullptr;
  check_driver(driver_->get_current(&before), "cuCtxGetCurrent");
  check(cudaSetDevice(ordinal), "cudaSetDevice");
  check_driver(driver_->get_current(&handle_), "cuCtxGetCurrent");
  check_driver(driver_->get_id(handle_, &id_), "cuCtxGetId");
  check_driver(driver_->set_current(before), "cuCtxSetCurrent");
}

bool context::is_intact() const noexcept {
  if (is_cuda_unloading()) return false;
  unsigned long long now = 0;
  const CUresult status = driver_->get_id(handle_, &now);
  if (status == CUDA_SUCCESS) return now == id_;
  // A context that has faulted still exists, and its calls say what happened.
  return status != CUDA_ERROR_CONTEXT_IS_DESTROYED && status != CUDA_ERROR_INVALID_CONTEXT &&
         status != CUDA_ERROR_DEINITIALIZED && status != CUDA_ERROR_NOT_INITIALIZED;
}

void context::check_intact() const {
  if (!is_intact()) throw error(is_cuda_unloading() ? "the process is ending" : "the device was reset");
}

void context::adopt_thread() const {
  check_driver(driver_->set_current(handle_), "cuCtxSetCurrent");
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  check(cudaThreadExchangeStreamCaptureMode(&mode), "cudaThreadExchangeStreamCaptureMode");
}

pointer_facts context::facts_of(const void* address) const {
  check_intact();
  return ask_about(driver_->attributes, address);
}

context_scope::context_scope(const context& gpu) : gpu_(gpu) {
  gpu.check_intact();
  check_driver(gpu.driver_->push(gpu.handle_), "cuCtxPushCurrent");
  ignore(cudaThreadExchangeStreamCaptureMode(&mode_));
}

context_scope::~context_scope() {
  ignore(cudaThreadExchangeStreamCaptureMode(&mode_));
  CUcontext popped = nullptr;
  gpu_.driver_->pop(&popped);
}

stream make_stream(const context& gpu) {
  cudaStream_t made = nullptr;
  check(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  return {made, {&gpu}};
}

event make_event(const context& gpu) {
  cudaEvent_t made = nullptr;
  check(cudaEventCreateWithFlags(&made, cudaEventDisableTiming), "cudaEventCreateWithFlags");
  return {made, {&gpu}};
}

}  // namespace sluice::detail::cuda

namespace sluice {

int device::cuda_count() {
  const detail::blocked_signals for_cudas_threads;
  int count = 0;
  const cudaError_t status = detail::is_cuda_unloading() ? cudaSuccess : cudaGetDeviceCount(&count);
  detail::cuda::ignore(status);
  return status == cudaSuccess ? count : 0;
}

std::string detail::cuda_failure_text(int status) {
  const auto known = static_cast<cudaError_t>(status);
  std::string text = std::string(cudaGetErrorString(known)) + " (" + cudaGetErrorName(known) + ")";
  if (int ordinal = 0; cuda::means_missing_code(known) && cudaGetDevice(&ordinal) == cudaSuccess) {
    text += ". The kernel has " + cuda::advice_on_missing_code(cuda::architecture_of(ordinal));
  } else if (known == cudaErrorInvalidDeviceFunction) {
    text += ". A static initialiser may have used a kernel of a file or module that was not initialised yet";
  }
  return text;
}

bool detail::is_on_a_gpu(const void* address) {
  const auto attributes = is_cuda_unloading() ? nullptr : cuda::attributes_if_loaded();
  return attributes != nullptr && cuda::ask_about(attributes, address).what == cuda::pointer_facts::kind::device;
}

}  // namespace sluice
