#include "backends/cuda/foreign.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "backends/cuda/context.hpp"

namespace sluice::detail::cuda {

namespace {

struct owner_cache {
  std::mutex mutex;
  std::unordered_map<const void*, cuda_runtime_calls> by_entry;
  std::uint64_t unloads = 0;
};

owner_cache& kernel_owners() {
  static auto* const cache = new owner_cache;
  return *cache;
}

// Only asks. In CUDA 12.4 no other runtime takes the handle, and nor does the driver.
bool knows(const cuda_runtime_calls& runtime, const void* entry) {
  void* kernel = nullptr;
  if (runtime.get_kernel(&kernel, entry) == cudaSuccess) return true;
  runtime.take_error();
  return false;
}

std::optional<cuda_runtime_calls> runtime_that_knows(const void* entry) {
  owner_cache& cache = kernel_owners();
  std::unique_lock lock(cache.mutex);
  if (const std::uint64_t now = module_unloads(); std::exchange(cache.unloads, now) != now) cache.by_entry.clear();
  if (const auto found = cache.by_entry.find(entry); found != cache.by_entry.end()) return found->second;
  lock.unlock();
  if (const std::optional<cuda_runtime_calls> home = cuda_runtime_at(entry); home && knows(*home, entry)) {
    lock.lock();
    return cache.by_entry[entry] = *home;
  }
  // Nothing would tell of the unloading of a module that is not known, so these are not kept.
  for (const cuda_runtime_calls& each : cuda_runtimes()) {
    if (knows(each, entry)) return each;
  }
  return std::nullopt;
}

}  // namespace

cudaError_t find_function(cudaFunction_t& found, const void* entry) {
  const std::optional<cuda_runtime_calls> owner =
      has_several_cuda_runtimes() ? runtime_that_knows(entry) : std::nullopt;
  if (!owner) {
    const cudaError_t status = cudaGetFuncBySymbol(&found, entry);
    ignore(status);
    return status;
  }
  void* function = nullptr;
  const auto status = static_cast<cudaError_t>(owner->get_function(&function, entry));
  if (status != cudaSuccess) owner->take_error();
  found = static_cast<cudaFunction_t>(function);
  return status;
}

bool has_unread_error() {
  const auto has_one = [](const cuda_runtime_calls& each) { return each.peek_error() != cudaSuccess; };
  if (cudaPeekAtLastError() != cudaSuccess) return true;
  return has_several_cuda_runtimes() && std::ranges::any_of(cuda_runtimes(), has_one);
}

last_error::last_error(const void* code) {
  if (has_several_cuda_runtimes()) theirs_ = cuda_runtime_at(code);
}

cudaError_t last_error::take() const {
  return theirs_ ? static_cast<cudaError_t>(theirs_->take_error()) : cudaGetLastError();
}

cudaError_t last_error::peek() const {
  return theirs_ ? static_cast<cudaError_t>(theirs_->peek_error()) : cudaPeekAtLastError();
}

}  // namespace sluice::detail::cuda
