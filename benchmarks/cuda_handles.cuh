// Owned CUDA resources for the hand-written variants.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <stdexcept>
#include <vector>

namespace bench {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <auto Destroy>
struct destroy_with {
  template <class Handle>
  void operator()(Handle* handle) const {
    Destroy(handle);
  }
};

using stream = std::unique_ptr<CUstream_st, destroy_with<cudaStreamDestroy>>;
using event = std::unique_ptr<CUevent_st, destroy_with<cudaEventDestroy>>;
using graph = std::unique_ptr<CUgraph_st, destroy_with<cudaGraphDestroy>>;
using executable = std::unique_ptr<CUgraphExec_st, destroy_with<cudaGraphExecDestroy>>;
template <class T>
using device_array = std::unique_ptr<T, destroy_with<cudaFree>>;
template <class T>
using pinned_array = std::unique_ptr<T, destroy_with<cudaFreeHost>>;

inline stream make_stream() {
  cudaStream_t made = nullptr;
  check(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking));
  return stream(made);
}

inline event make_event(unsigned flags = 0) {
  cudaEvent_t made = nullptr;
  check(cudaEventCreateWithFlags(&made, cudaEventDisableTiming | flags));
  return event(made);
}

inline int device_attribute(cudaDeviceAttr which) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

template <std::invocable Work>
graph capture(cudaStream_t queue, const Work& work) {
  check(cudaStreamBeginCapture(queue, cudaStreamCaptureModeThreadLocal));
  work();
  cudaGraph_t made = nullptr;
  check(cudaStreamEndCapture(queue, &made));
  return graph(made);
}

/// One WHILE node, whose body is what `pass` queues. It runs again until a kernel clears the handle.
template <std::invocable<cudaGraphConditionalHandle> Pass>
graph capture_while(cudaStream_t queue, const Pass& pass) {
  cudaGraph_t made = nullptr;
  check(cudaGraphCreate(&made, 0));
  graph whole(made);
  cudaGraphNodeParams parameters = {};
  parameters.type = cudaGraphNodeTypeConditional;
  parameters.conditional.type = cudaGraphCondTypeWhile;
  parameters.conditional.size = 1;
  check(cudaGraphConditionalHandleCreate(&parameters.conditional.handle, made, 1, cudaGraphCondAssignDefault));
  cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
  check(cudaGraphAddNode(&node, made, nullptr, nullptr, 0, &parameters));
#else
  check(cudaGraphAddNode(&node, made, nullptr, 0, &parameters));
#endif
  check(cudaStreamBeginCaptureToGraph(queue, parameters.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                      cudaStreamCaptureModeThreadLocal));
  pass(parameters.conditional.handle);
  check(cudaStreamEndCapture(queue, nullptr));
  return whole;
}

inline executable instantiate(const graph& source) {
  cudaGraphExec_t made = nullptr;
  check(cudaGraphInstantiate(&made, source.get()));
  return executable(made);
}

inline void launch_and_wait(const executable& work, cudaStream_t queue) {
  check(cudaGraphLaunch(work.get(), queue));
  check(cudaStreamSynchronize(queue));
}

template <class T>
device_array<T> make_device_array(std::size_t count) {
  T* made = nullptr;
  check(cudaMalloc(&made, count * sizeof(T)));
  return device_array<T>(made);
}

template <class T>
pinned_array<T> make_pinned_array(std::size_t count) {
  T* made = nullptr;
  check(cudaMallocHost(&made, count * sizeof(T)));
  return pinned_array<T>(made);
}

template <class T>
std::vector<T> download(const T* from, std::size_t count) {
  std::vector<T> host(count);
  check(cudaMemcpy(host.data(), from, count * sizeof(T), cudaMemcpyDefault));
  return host;
}

}  // namespace bench
