// Thrust inside stream tasks. Without nvcc this header has nothing to offer.
#pragma once

#include <sluice/stream.hpp>

#ifdef __CUDACC__

#include <thrust/system/cuda/execution_policy.h>

namespace sluice {

namespace detail {

struct scratch_allocator {
  using value_type = char;

  static char* allocate(std::size_t bytes) { return static_cast<char*>(take_scratch(bytes)); }
  static void deallocate(char* address, std::size_t /*bytes*/) noexcept { return_scratch(address); }
};

}  // namespace detail

/// For the function of `on_stream` or `with_stream`: a policy that runs Thrust's algorithms on the
/// task's stream with the runtime's memory as scratch, and waits only where they return a value.
[[nodiscard]] inline auto thrust_policy(detail::any_stream stream) {
  return thrust::cuda::par_nosync(detail::scratch_allocator{}).on(stream.handle);
}

}  // namespace sluice

#endif
