#include "backends/cuda/graphs/capture.hpp"

#include "backends/cuda/launcher.hpp"
#include "backends/cuda/toolkit.hpp"
#include "base/site.hpp"

namespace sluice::detail::cuda {

namespace {

bool touches_pageable_memory(const context& gpu, cudaGraphNode_t copy) {
  cudaMemcpy3DParms sides{};
  check(cudaGraphMemcpyNodeGetParams(copy, &sides), "cudaGraphMemcpyNodeGetParams");
  const auto is_pageable = [&](const void* address) {
    return address != nullptr && gpu.facts_of(address).what == pointer_facts::kind::unknown;
  };
  return is_pageable(sides.srcPtr.ptr) || is_pageable(sides.dstPtr.ptr);
}

void check_node(const context& gpu, cudaGraphNode_t node) {
  cudaGraphNodeType type{};
  check(cudaGraphNodeGetType(node, &type), "cudaGraphNodeGetType");
  switch (type) {
    case cudaGraphNodeTypeKernel:
    case cudaGraphNodeTypeMemset:
    case cudaGraphNodeTypeEmpty:
    case cudaGraphNodeTypeGraph:
      return;
    case cudaGraphNodeTypeMemcpy:
      if (!touches_pageable_memory(gpu, node)) return;
      throw error("it copies pageable host memory, such as a local variable, which a graph would read too late");
    case cudaGraphNodeTypeMemAlloc:
    case cudaGraphNodeTypeMemFree:
      throw error(
          "it, or a library inside it, allocates in stream order. cuBLAS does unless its workspace is set after its "
          "stream, as sluice::cublas has it");
    default:
      throw error("it queues something else than kernels, copies and fills, such as a host function");
  }
}

std::vector<cudaGraphNode_t> nodes_of(cudaGraph_t whole) {
  std::size_t count = 0;
  check(cudaGraphGetNodes(whole, nullptr, &count), "cudaGraphGetNodes");
  std::vector<cudaGraphNode_t> nodes(count);
  if (count != 0) check(cudaGraphGetNodes(whole, nodes.data(), &count), "cudaGraphGetNodes");
  return nodes;
}

// CUDA does not say what becomes of a disabled node's cluster or cooperative launch.
bool is_plain_kernel(cudaGraphNode_t node) {
  cudaGraphNodeType type{};
  check(cudaGraphNodeGetType(node, &type), "cudaGraphNodeGetType");
  if (type != cudaGraphNodeTypeKernel) return false;
  cudaLaunchAttributeValue value{};
  check(cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributeCooperative, &value),
        "cudaGraphKernelNodeGetAttribute");
  if (value.cooperative != 0) return false;
  check(cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributeClusterDimension, &value),
        "cudaGraphKernelNodeGetAttribute");
  return value.clusterDim.x * value.clusterDim.y * value.clusterDim.z <= 1;
}

}  // namespace

// In the thread-local mode a call such as cudaMalloc spoils the capture, and so is never left out of a step.
graph_handle capture(const context& gpu, task& call) {
  const stream capturing = make_stream(gpu);
  check(cudaStreamBeginCapture(capturing.get(), cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
  cudaStreamCaptureMode mode = cudaStreamCaptureModeThreadLocal;
  ignore(cudaThreadExchangeStreamCaptureMode(&mode));
  std::exception_ptr thrown;
  try {
    queue_call(call, capturing.get());
  } catch (...) {
    thrown = std::current_exception();
  }
  ignore(cudaThreadExchangeStreamCaptureMode(&mode));
  cudaGraph_t made = nullptr;
  const cudaError_t status = cudaStreamEndCapture(capturing.get(), &made);
  graph_handle captured(made, {&gpu});
  ignore(status);
  if (status == cudaErrorStreamCaptureInvalidated) {
    throw error(
        "it, or a library inside it, made a call that no capture allows, such as a synchronise, a result in host "
        "memory or cudaMalloc, or another thread synchronised the device");
  }
  check(status, "cudaStreamEndCapture");
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (...) {
    throw error(current_cause());
  }

  for (cudaGraphNode_t each : nodes_of(made)) check_node(gpu, each);
  return captured;
}

std::optional<std::vector<cudaGraphNode_t>> chain_of_kernels(cudaGraph_t captured) {
  std::vector<cudaGraphNode_t> nodes = nodes_of(captured);
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    if (!is_plain_kernel(nodes[k])) return std::nullopt;
    std::size_t count = 0;
    check(toolkit::get_dependencies(nodes[k], nullptr, nullptr, &count), "cudaGraphNodeGetDependencies");
    if (count != (k == 0 ? 0 : 1)) return std::nullopt;
    if (k == 0) continue;
    cudaGraphNode_t before = nullptr;
    cudaGraphEdgeData edge{};
    check(toolkit::get_dependencies(nodes[k], &before, &edge, &count), "cudaGraphNodeGetDependencies");
    if (before != nodes[k - 1]) return std::nullopt;
  }
  return nodes;
}

}  // namespace sluice::detail::cuda
