// A cuSPARSE handle for each lane. Link cuSPARSE yourself.
#pragma once

#include <cusparse.h>

#include <sluice/detail/library.hpp>

namespace sluice {

namespace detail {

class cusparse_state {
 public:
  [[nodiscard]] cusparseHandle_t on(cudaStream_t stream) const {
    check_status(cusparseSetStream(handle_.get(), stream), "cusparseSetStream");
    check_status(cusparseSetPointerMode(handle_.get(), CUSPARSE_POINTER_MODE_HOST), "cusparseSetPointerMode");
    return handle_.get();
  }

 private:
  owned_handle<cusparseHandle_t, cusparseDestroy> handle_{created_by(cusparseCreate, "cusparseCreate")};
};

}  // namespace detail

/// An argument of `on_stream` or `with_stream`, which gives the function a `cusparseHandle_t` as `per_lane` would.
///
/// Its stream is the function's, and its pointer mode is the default. Take a routine's buffer from `stream_scratch`.
inline constexpr detail::library_handle<detail::cusparse_state> cusparse{};

}  // namespace sluice
