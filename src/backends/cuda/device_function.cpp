#include "backends/cuda/device_function.hpp"

#include <bit>

#include "backends/cuda/driver.hpp"
#include "backends/cuda/foreign.hpp"
#include "backends/cuda/launch.hpp"

namespace sluice::detail::cuda {

namespace {

struct function_calls {
  PFN_cuFuncGetAttribute_v2020 get = find_in_driver<PFN_cuFuncGetAttribute_v2020>("cuFuncGetAttribute");
  PFN_cuFuncSetAttribute_v9000 set = find_in_driver<PFN_cuFuncSetAttribute_v9000>("cuFuncSetAttribute");
  PFN_cuOccupancyMaxActiveBlocksPerMultiprocessor_v6050 occupancy =
      find_in_driver<PFN_cuOccupancyMaxActiveBlocksPerMultiprocessor_v6050>(
          "cuOccupancyMaxActiveBlocksPerMultiprocessor");
  PFN_cuOccupancyMaxPotentialClusterSize_v11070 cluster_size =
      find_in_driver<PFN_cuOccupancyMaxPotentialClusterSize_v11070>("cuOccupancyMaxPotentialClusterSize");
  PFN_cuLaunchKernelEx_v11060 run = find_in_driver<PFN_cuLaunchKernelEx_v11060>("cuLaunchKernelEx");
  PFN_cuGraphKernelNodeGetParams_v12000 get_node =
      find_in_driver<PFN_cuGraphKernelNodeGetParams_v12000>("cuGraphKernelNodeGetParams");
  PFN_cuGraphAddKernelNode_v12000 add_node = find_in_driver<PFN_cuGraphAddKernelNode_v12000>("cuGraphAddKernelNode");
  PFN_cuGraphExecKernelNodeSetParams_v12000 patch_node =
      find_in_driver<PFN_cuGraphExecKernelNodeSetParams_v12000>("cuGraphExecKernelNodeSetParams");
};

const function_calls& functions() {
  static const function_calls found;
  return found;
}

CUlaunchConfig config_of(dim3 grid, dim3 block) {
  CUlaunchConfig config{};
  std::tie(config.gridDimX, config.gridDimY, config.gridDimZ) = std::tie(grid.x, grid.y, grid.z);
  std::tie(config.blockDimX, config.blockDimY, config.blockDimZ) = std::tie(block.x, block.y, block.z);
  return config;
}

CUDA_KERNEL_NODE_PARAMS node_of(CUfunction kernel, launch& made) {
  CUDA_KERNEL_NODE_PARAMS node{};
  node.func = kernel;
  std::tie(node.gridDimX, node.gridDimY, node.gridDimZ) = std::tie(made.grid.x, made.grid.y, made.grid.z);
  std::tie(node.blockDimX, node.blockDimY, node.blockDimZ) = std::tie(made.block.x, made.block.y, made.block.z);
  node.sharedMemBytes = made.shared_bytes;
  node.kernelParams = made.parameters.begin();
  return node;
}

}  // namespace

device_function::device_function(const void* entry) : status_(find_function(handle_, entry)) {}

int device_function::ptx_version() const {
  int version = 0;
  if (status_ == cudaSuccess) functions().get(&version, CU_FUNC_ATTRIBUTE_PTX_VERSION, handle_);
  return version;
}

int device_function::blocks_on_a_processor(unsigned threads) const {
  int blocks = 0;
  if (status_ == cudaSuccess) functions().occupancy(&blocks, handle_, static_cast<int>(threads), 0);
  return blocks;
}

int device_function::largest_cluster(unsigned threads, int most) const {
  const CUlaunchConfig shape = config_of(static_cast<unsigned>(most), threads);
  int blocks = 0;
  if (status_ == cudaSuccess && most != 0) functions().cluster_size(&blocks, handle_, &shape);
  return std::min(blocks, most);
}

bool device_function::may_have_own_clusters() const {
  int width = 0;
  return status_ != cudaSuccess ||
         functions().get(&width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, handle_) != CUDA_SUCCESS || width != 0;
}

// More than 48 KiB of shared memory must be asked for, once for each kernel.
template <std::invocable Call>
cudaError_t device_function::with_shared_bytes(unsigned bytes, const Call& call) const {
  if (status_ != cudaSuccess) return status_;
  const CUresult first = call();
  const bool may_lack =
      bytes != 0 && (first == CUDA_ERROR_INVALID_VALUE || first == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
  return static_cast<cudaError_t>(may_lack && try_raising_shared_limit(static_cast<int>(bytes)) ? call() : first);
}

bool device_function::try_raising_shared_limit(int bytes) const {
  static std::mutex mutex;  // The limit must never fall
  const std::scoped_lock lock(mutex);
  constexpr CUfunction_attribute limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  int now = 0;
  return functions().get(&now, limit, handle_) == CUDA_SUCCESS &&
         (now >= bytes || functions().set(handle_, limit, bytes) == CUDA_SUCCESS);
}

cudaError_t device_function::run(launch& made, cudaStream_t queue) const {
  auto how = std::bit_cast<CUlaunchAttribute>(made.how);
  CUlaunchConfig config = config_of(made.grid, made.block);
  config.sharedMemBytes = made.shared_bytes;
  config.hStream = queue;
  config.attrs = &how;
  config.numAttrs = made.how.id == cudaLaunchAttributeIgnore ? 0 : 1;
  return with_shared_bytes(made.shared_bytes,
                           [&] { return functions().run(&config, handle_, made.parameters.begin(), nullptr); });
}

cudaError_t device_function::add_node(cudaGraphNode_t& node, cudaGraph_t into, launch& made) const {
  const CUDA_KERNEL_NODE_PARAMS parameters = node_of(handle_, made);
  return with_shared_bytes(made.shared_bytes,
                           [&] { return functions().add_node(&node, into, nullptr, 0, &parameters); });
}

cudaError_t device_function::patch_node(cudaGraphExec_t in, cudaGraphNode_t node, launch& made) const {
  const CUDA_KERNEL_NODE_PARAMS parameters = node_of(handle_, made);
  return with_shared_bytes(made.shared_bytes, [&] { return functions().patch_node(in, node, &parameters); });
}

cudaGraphNode_t copy_kernel_node(cudaGraphNode_t from, cudaGraph_t into) {
  CUDA_KERNEL_NODE_PARAMS parameters{};
  check_driver(functions().get_node(from, &parameters), "cuGraphKernelNodeGetParams");
  cudaGraphNode_t made = nullptr;
  check_driver(functions().add_node(&made, into, nullptr, 0, &parameters), "cuGraphAddKernelNode");
  check(cudaGraphKernelNodeCopyAttributes(made, from), "cudaGraphKernelNodeCopyAttributes");
  return made;
}

void patch_kernel_node(cudaGraphExec_t in, cudaGraphNode_t node, cudaGraphNode_t from) {
  CUDA_KERNEL_NODE_PARAMS was{};
  CUDA_KERNEL_NODE_PARAMS parameters{};
  check_driver(functions().get_node(node, &was), "cuGraphKernelNodeGetParams");
  check_driver(functions().get_node(from, &parameters), "cuGraphKernelNodeGetParams");
  if (was.func != parameters.func || was.kern != parameters.kern) throw error("a call has queued another kernel");
  check_driver(functions().patch_node(in, node, &parameters), "cuGraphExecKernelNodeSetParams");
}

}  // namespace sluice::detail::cuda
