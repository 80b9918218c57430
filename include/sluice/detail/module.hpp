// Tells the runtime of each executable and shared library that uses it, and of their unloading.
#pragma once

/// For statics that belong to one module. Otherwise the loader would share them even between plug-ins.
#define SLUICE_DETAIL_HIDDEN __attribute__((visibility("hidden")))

namespace sluice::detail {

/// Calls of the CUDA runtime that a module is linked with, or nulls. A module that links it statically,
/// as nvcc does by default, has a copy of its own, which alone knows its kernels and its last error.
struct cuda_runtime_calls {
  int (*count_devices)(int* count);
  int (*get_kernel)(void** kernel, const void* entry);
  int (*take_error)();
  int (*peek_error)();
  int (*get_function)(void** function, const void* entry);
};

// Weak, so that including a header never makes a program link Sluice. Each may be called many times for
// one module, which `inside` is an address of.
__attribute__((weak)) void note_module_loaded(const void* inside, const cuda_runtime_calls& cuda) noexcept;
/// Called before the module's static objects are destroyed, and again after.
__attribute__((weak)) void note_module_unloading(const void* inside, bool is_last) noexcept;

#ifndef __CUDA_ARCH__
// NOLINTBEGIN(misc-use-anonymous-namespace): a weak reference must be static
#ifdef __CUDACC__
template <class Erased, class... P>
static Erased without_cuda_types(cudaError_t (*call)(P...)) {
  return reinterpret_cast<Erased>(reinterpret_cast<void (*)()>(call));
}

static cuda_runtime_calls cuda_runtime_here() {
  cudaError_t (*get_kernel)(cudaKernel_t*, const void*) = &cudaGetKernel;
  return {without_cuda_types<int (*)(int*)>(&cudaGetDeviceCount),
          without_cuda_types<int (*)(void**, const void*)>(get_kernel),
          without_cuda_types<int (*)()>(&cudaGetLastError), without_cuda_types<int (*)()>(&cudaPeekAtLastError),
          without_cuda_types<int (*)(void**, const void*)>(&cudaGetFuncBySymbol)};
}
#else
static int count_cuda_devices(int* count) __attribute__((weakref("cudaGetDeviceCount")));
static int get_cuda_kernel(void** kernel, const void* entry) __attribute__((weakref("cudaGetKernel")));
static int take_cuda_error() __attribute__((weakref("cudaGetLastError")));
static int peek_cuda_error() __attribute__((weakref("cudaPeekAtLastError")));
static int get_cuda_function(void** function, const void* entry) __attribute__((weakref("cudaGetFuncBySymbol")));

static cuda_runtime_calls cuda_runtime_here() {
  return {&count_cuda_devices, &get_cuda_kernel, &take_cuda_error, &peek_cuda_error, &get_cuda_function};
}
#endif

__attribute__((constructor)) static void on_module_load() {
  if (note_module_loaded != nullptr)
    note_module_loaded(reinterpret_cast<const void*>(&on_module_load), cuda_runtime_here());
}

__attribute__((destructor)) static void on_module_unload() {
  if (note_module_unloading != nullptr) note_module_unloading(reinterpret_cast<const void*>(&on_module_load), false);
}

__attribute__((destructor(101))) static void after_module_unload() {
  if (note_module_unloading != nullptr) note_module_unloading(reinterpret_cast<const void*>(&on_module_load), true);
}
// NOLINTEND(misc-use-anonymous-namespace)
#endif

}  // namespace sluice::detail
