// Where a GPU's memory comes from.
#pragma once

#include <sluice/config.hpp>

#include "backends/cuda/context.hpp"

namespace sluice::detail::cuda {

/// Any thread may call, with the context current.
class device_memory {
 public:
  virtual ~device_memory() = default;

  /// Ready for any stream; null if there is none.
  virtual void* allocate(index_t bytes) = 0;
  /// No queued work uses it. This waits for none.
  virtual void free(void* address, index_t bytes) noexcept = 0;
  /// Gives all that is free back to the driver.
  virtual void trim() noexcept = 0;
  /// For memory that enabling peer access does not cover.
  virtual void share_with(int /*ordinal*/) noexcept {}
};

/// A private pool on `queue`, if the GPU has pools.
std::unique_ptr<device_memory> make_device_memory(const context& gpu, cudaStream_t queue);

}  // namespace sluice::detail::cuda
