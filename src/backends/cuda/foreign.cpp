#include "backends/cuda/foreign.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace sluice::detail::cuda {

namespace {

struct handle_cache {
  std::mutex mutex;
  std::unordered_map<const void*, cudaKernel_t> by_entry;
  std::uint64_t unloads = 0;
};

handle_cache& handles() {
  static auto* const cache = new handle_cache;
  return *cache;
}

cudaKernel_t ask(const cuda_runtime_calls& runtime, const void* entry) {
  void* kernel = nullptr;
  if (runtime.get_kernel(&kernel, entry) == cudaSuccess) return static_cast<cudaKernel_t>(kernel);
  runtime.take_error();
  return nullptr;
}

}  // namespace

cudaKernel_t foreign_kernel(const void* entry) {
  if (!has_several_cuda_runtimes()) return nullptr;
  handle_cache& cache = handles();
  std::unique_lock lock(cache.mutex);
  if (const std::uint64_t now = module_unloads(); std::exchange(cache.unloads, now) != now) cache.by_entry.clear();
  if (const auto found = cache.by_entry.find(entry); found != cache.by_entry.end()) return found->second;
  lock.unlock();
  const std::optional<cuda_runtime_calls> home = cuda_runtime_at(entry);
  if (cudaKernel_t kernel = home ? ask(*home, entry) : nullptr) {
    lock.lock();
    return cache.by_entry[entry] = kernel;
  }
  // Nothing would tell of the unloading of a module that is not known, so these are not kept.
  for (const cuda_runtime_calls& each : cuda_runtimes()) {
    if (cudaKernel_t kernel = ask(each, entry)) return kernel;
  }
  return nullptr;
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
