#include "backends/cuda/device_mappings.hpp"

#include "backends/cuda/driver.hpp"
#include "backends/cuda/tuning.hpp"

namespace sluice::detail::cuda {

namespace {

class device_mappings final : public virtual_memory {
 public:
  explicit device_mappings(const context& gpu) : gpu_(gpu) {
    properties_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties_.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = gpu.ordinal()};
    const context_scope scope(gpu_);
    const auto ask = find_in_driver<PFN_cuMemGetAllocationGranularity_v10020>("cuMemGetAllocationGranularity");
    check_driver(ask(&granularity_, &properties_, CU_MEM_ALLOC_GRANULARITY_MINIMUM), "cuMemGetAllocationGranularity");
  }

  [[nodiscard]] index_t granularity() const override { return static_cast<index_t>(granularity_); }
  [[nodiscard]] index_t available() const override {
    const context_scope scope(gpu_);
    std::size_t unused = 0;
    std::size_t all = 0;
    check(cudaMemGetInfo(&unused, &all), "cudaMemGetInfo");
    return static_cast<index_t>(unused - unused / tuning::unspilled_divisor);
  }

  char* reserve(index_t bytes) override {
    const context_scope scope(gpu_);
    CUdeviceptr address = 0;
    const CUresult status = reserve_(&address, size(bytes), granularity_, 0, 0);
    if (status != CUDA_ERROR_OUT_OF_MEMORY) check_driver(status, "cuMemAddressReserve");
    return status == CUDA_SUCCESS ? reinterpret_cast<char*>(address) : nullptr;  // NOLINT(performance-no-int-to-ptr)
  }
  void unreserve(char* address, index_t bytes) noexcept override {
    if_intact(gpu_, [&] { unreserve_(on_device(address), size(bytes)); });
  }

  std::optional<frame> make_frame(index_t bytes) override {
    const context_scope scope(gpu_);
    CUmemGenericAllocationHandle made = 0;
    const CUresult status = create_(&made, size(bytes), &properties_, 0);
    if (status == CUDA_ERROR_OUT_OF_MEMORY) return std::nullopt;
    check_driver(status, "cuMemCreate");
    return frame{made};
  }
  void destroy_frame(frame unmapped) noexcept override {
    if_intact(gpu_, [&] { release_(static_cast<CUmemGenericAllocationHandle>(unmapped)); });
  }

  void map(char* address, index_t bytes, frame unmapped) override {
    const context_scope scope(gpu_);
    const auto handle = static_cast<CUmemGenericAllocationHandle>(unmapped);
    check_driver(map_(on_device(address), size(bytes), 0, handle, 0), "cuMemMap");
    const CUmemAccessDesc access{.location = properties_.location, .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    const CUresult status = set_access_(on_device(address), size(bytes), &access, 1);
    if (status != CUDA_SUCCESS) unmap_(on_device(address), size(bytes));
    check_driver(status, "cuMemSetAccess");
  }
  void unmap(char* address, index_t bytes) override {
    const context_scope scope(gpu_);
    check_driver(unmap_(on_device(address), size(bytes)), "cuMemUnmap");
  }

 private:
  static std::size_t size(index_t bytes) { return static_cast<std::size_t>(bytes); }
  static CUdeviceptr on_device(char* address) { return reinterpret_cast<CUdeviceptr>(address); }

  const context& gpu_;
  CUmemAllocationProp properties_{};
  std::size_t granularity_ = 0;
  PFN_cuMemAddressReserve_v10020 reserve_ = find_in_driver<PFN_cuMemAddressReserve_v10020>("cuMemAddressReserve");
  PFN_cuMemAddressFree_v10020 unreserve_ = find_in_driver<PFN_cuMemAddressFree_v10020>("cuMemAddressFree");
  PFN_cuMemCreate_v10020 create_ = find_in_driver<PFN_cuMemCreate_v10020>("cuMemCreate");
  PFN_cuMemRelease_v10020 release_ = find_in_driver<PFN_cuMemRelease_v10020>("cuMemRelease");
  PFN_cuMemMap_v10020 map_ = find_in_driver<PFN_cuMemMap_v10020>("cuMemMap");
  PFN_cuMemUnmap_v10020 unmap_ = find_in_driver<PFN_cuMemUnmap_v10020>("cuMemUnmap");
  PFN_cuMemSetAccess_v10020 set_access_ = find_in_driver<PFN_cuMemSetAccess_v10020>("cuMemSetAccess");
};

}  // namespace

std::unique_ptr<virtual_memory> make_device_mappings(const context& gpu) {
  if (!gpu.can().has_virtual_memory) throw error("spill needs CUDA's virtual memory, which this GPU lacks");
  return std::make_unique<device_mappings>(gpu);
}

}  // namespace sluice::detail::cuda
