#include "backends/cuda/device_memory.hpp"

#include <map>
#include <mutex>
#include <utility>

#include "backends/cuda/tuning.hpp"
#include "base/host_reserve.hpp"

namespace sluice::detail::cuda {

namespace {

bool has_allocated(cudaError_t status, const char* call) {
  status == cudaErrorMemoryAllocation ? ignore(status) : check(status, call);
  return status == cudaSuccess;
}

class pooled_memory final : public device_memory {
 public:
  pooled_memory(const context& gpu, cudaStream_t queue) : queue_(queue) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {.type = cudaMemLocationTypeDevice, .id = gpu.ordinal()};
    cudaMemPool_t handle = nullptr;
    check(cudaMemPoolCreate(&handle, &properties), "cudaMemPoolCreate");
    pool_ = {handle, {&gpu}};
    std::uint64_t kept = tuning::kept_by_cuda_pool;
    check(cudaMemPoolSetAttribute(handle, cudaMemPoolAttrReleaseThreshold, &kept), "cudaMemPoolSetAttribute");
  }

  void* allocate(index_t bytes) override {
    void* address = nullptr;
    const cudaError_t status = cudaMallocFromPoolAsync(&address, static_cast<std::size_t>(bytes), pool_.get(), queue_);
    if (!has_allocated(status, "cudaMallocFromPoolAsync")) return nullptr;
    check(cudaStreamSynchronize(queue_), "cudaStreamSynchronize");
    return address;
  }
  void free(void* address, index_t /*bytes*/) noexcept override { ignore(cudaFreeAsync(address, queue_)); }
  void trim() noexcept override {
    ignore(cudaStreamSynchronize(queue_));
    ignore(cudaMemPoolTrimTo(pool_.get(), 0));
  }
  void share_with(int ordinal) noexcept override {
    const cudaMemAccessDesc access{.location = {.type = cudaMemLocationTypeDevice, .id = ordinal},
                                   .flags = cudaMemAccessFlagsProtReadWrite};
    ignore(cudaMemPoolSetAccess(pool_.get(), &access, 1));
  }

 private:
  cudaStream_t queue_;
  pool pool_;
};

/// `cudaFree` waits for the whole device, which the dispatcher must not. So it is left to a trim, or to an allocation
/// that finds much memory free.
class plain_memory final : public device_memory {
 public:
  explicit plain_memory(const context& gpu) : gpu_(gpu) {}
  plain_memory(const plain_memory&) = delete;
  plain_memory& operator=(const plain_memory&) = delete;
  ~plain_memory() override {
    if_intact(gpu_, [this] { trim(); });
  }

  void* allocate(index_t bytes) override {
    std::unique_lock lock(mutex_);
    if (const auto found = free_.find(bytes); found != free_.end()) {
      free_bytes_ -= bytes;
      return free_.extract(found).mapped();
    }
    const bool keeps_much = free_bytes_ > tuning::kept_by_cuda_pool;
    lock.unlock();
    if (keeps_much) trim();
    void* address = nullptr;
    return has_allocated(cudaMalloc(&address, static_cast<std::size_t>(bytes)), "cudaMalloc") ? address : nullptr;
  }
  void free(void* address, index_t bytes) noexcept override {
    const must_allocate throughout;
    const std::scoped_lock lock(mutex_);
    free_.emplace(bytes, address);
    free_bytes_ += bytes;
  }
  void trim() noexcept override {
    std::unique_lock lock(mutex_);
    const std::multimap<index_t, void*> unused = std::exchange(free_, {});
    free_bytes_ = 0;
    lock.unlock();
    for (const auto& [bytes, address] : unused) ignore(cudaFree(address));
  }

 private:
  const context& gpu_;
  std::mutex mutex_;
  std::multimap<index_t, void*> free_;  // By size
  index_t free_bytes_ = 0;
};

}  // namespace

std::unique_ptr<device_memory> make_device_memory(const context& gpu, cudaStream_t queue) {
  if (gpu.can().has_pools) return std::make_unique<pooled_memory>(gpu, queue);
  return std::make_unique<plain_memory>(gpu);
}

}  // namespace sluice::detail::cuda
