// The caller's own allocator, for `runtime_options::memory`.
#pragma once

#include <cstddef>
#include <sluice/detail/any_stream.hpp>
#include <utility>

namespace sluice {

namespace detail {

inline constexpr std::size_t resource_alignment = 256;

template <class R>
concept stream_first_resource = requires(R& resource, stream_handle stream, void* address, std::size_t bytes) {
  { resource.allocate(stream, bytes, bytes) } -> std::convertible_to<void*>;
  resource.deallocate(stream, address, bytes, bytes);
};

template <class R>
concept stream_last_resource = requires(R& resource, stream_handle stream, void* address, std::size_t bytes) {
  { resource.allocate_async(bytes, bytes, stream) } -> std::convertible_to<void*>;
  resource.deallocate_async(address, bytes, bytes, stream);
};

template <class R>
concept resource = stream_first_resource<R> || stream_last_resource<R>;

template <class H>
concept resource_handle = resource<H> || resource<std::remove_reference_t<decltype(*std::declval<H&>())>>;

struct resource_calls {
  void* (*allocate)(void* handle, stream_handle stream, std::size_t bytes);
  void (*deallocate)(void* handle, stream_handle stream, void* address, std::size_t bytes);
  void* (*copy)(const void* handle);
  void (*destroy)(void* handle);
};

template <resource_handle H>
struct erased_resource {
  static auto& of(void* handle) {
    if constexpr (resource<H>) {
      return *static_cast<H*>(handle);
    } else {
      return **static_cast<H*>(handle);
    }
  }

  static void* allocate(void* handle, stream_handle stream, std::size_t bytes) {
    if constexpr (stream_first_resource<decltype(of(handle))>) {
      return of(handle).allocate(stream, bytes, resource_alignment);
    } else {
      return of(handle).allocate_async(bytes, resource_alignment, stream);
    }
  }
  static void deallocate(void* handle, stream_handle stream, void* address, std::size_t bytes) {
    if constexpr (stream_first_resource<decltype(of(handle))>) {
      of(handle).deallocate(stream, address, bytes, resource_alignment);
    } else {
      of(handle).deallocate_async(address, bytes, resource_alignment, stream);
    }
  }
  static void* copy(const void* handle) { return static_cast<void*>(new H(*static_cast<const H*>(handle))); }
  static void destroy(void* handle) { delete static_cast<H*>(handle); }
};

class callers_memory;

}  // namespace detail

/// A stream-ordered allocator of device memory, such as one of RMM's.
///
/// It has `allocate(stream, bytes, alignment)` and `deallocate(stream, address, bytes, alignment)`, or else the older
/// `allocate_async(bytes, alignment, stream)` and `deallocate_async(address, bytes, alignment, stream)`. Any of
/// Sluice's threads may call them, one at a time, and others may wait for that. So they must neither call Sluice, nor
/// take a lock that a waiting thread holds, such as Python's. A null result or `std::bad_alloc` means that there is no
/// room. On the CPU the stream is null, and the memory must be the host's.
class memory_resource {
 public:
  /// None.
  memory_resource() = default;
  /// Keeps a copy of a resource, or of a pointer or `std::shared_ptr` to one. A null pointer means none.
  ///
  /// What a plain pointer names must outlive the runtime, which lasts until its handles, data and tasks are gone. So
  /// `wait()` on the runtime before it is destroyed.
  template <class H>
    requires(!std::same_as<H, memory_resource>) && detail::resource_handle<H> && std::copy_constructible<H>
  memory_resource(H resource) {
    using erased = detail::erased_resource<H>;
    if constexpr (!detail::resource<H>) {
      if (!resource) return;
    }
    calls_ = {&erased::allocate, &erased::deallocate, &erased::copy, &erased::destroy};
    handle_ = static_cast<void*>(new H(std::move(resource)));
  }
  /// Copies what it keeps.
  memory_resource(const memory_resource& other)
      : calls_(other.calls_), handle_(other ? calls_.copy(other.handle_) : nullptr) {}
  /// Leaves `other` as none.
  memory_resource(memory_resource&& other) noexcept
      : calls_(other.calls_), handle_(std::exchange(other.handle_, nullptr)) {}
  /// Replaces what it keeps.
  memory_resource& operator=(memory_resource other) noexcept {
    std::swap(calls_, other.calls_);
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~memory_resource() {
    if (*this) calls_.destroy(handle_);
  }

  /// Whether there is one.
  explicit operator bool() const { return handle_ != nullptr; }

 private:
  friend detail::callers_memory;

  detail::resource_calls calls_{};
  void* handle_ = nullptr;
};

}  // namespace sluice
