// A handle of cuSOLVER's dense routines for each lane. Link cuSOLVER yourself.
#pragma once

#include <cusolverDn.h>

#include <sluice/detail/library.hpp>

namespace sluice {

namespace detail {

class cusolver_state {
 public:
  [[nodiscard]] cusolverDnHandle_t on(cudaStream_t stream) const {
    check_status(cusolverDnSetStream(handle_.get(), stream), "cusolverDnSetStream");
    return handle_.get();
  }

 private:
  owned_handle<cusolverDnHandle_t, cusolverDnDestroy> handle_{created_by(cusolverDnCreate, "cusolverDnCreate")};
};

}  // namespace detail

/// An argument of `on_stream` or `with_stream`, which gives the function a `cusolverDnHandle_t` as `per_lane` would.
///
/// Its stream is the function's. Take a routine's workspace from `stream_scratch`.
inline constexpr detail::library_handle<detail::cusolver_state> cusolver{};

}  // namespace sluice
