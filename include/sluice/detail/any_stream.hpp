// A stream, as callers name it.
#pragma once

#include <concepts>
#include <type_traits>

struct CUstream_st;

namespace sluice::detail {

using stream_handle = CUstream_st*;  // cudaStream_t, without the toolkit's headers

template <class S>
concept stream_reference = requires(const S& stream) {
  { stream.get() } -> std::same_as<stream_handle>;
};

/// A `cudaStream_t`, a `cuda::stream_ref`, or a class that converts to the first.
struct any_stream {
  constexpr any_stream(stream_handle stream = nullptr) : handle(stream) {}
  template <class S>
    requires std::is_class_v<std::remove_reference_t<S>> && std::convertible_to<S, stream_handle>
  constexpr any_stream(S&& stream) : handle(static_cast<S&&>(stream)) {}  // NOLINT(*-forwarding-reference-overload)
  template <stream_reference S>
    requires(!std::convertible_to<const S&, stream_handle>)
  constexpr any_stream(const S& stream) : handle(stream.get()) {}

  stream_handle handle;
};

}  // namespace sluice::detail
