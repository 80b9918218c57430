// The caller's own memory as data.
#pragma once

#include <sluice/buffer.hpp>

namespace sluice {

namespace detail {
storage_ref begin_borrow(const site& at, core& owner, const void* address, index_t bytes, bool writable);
storage_ref begin_symbol_borrow(const site& at, core& owner, const void* symbol, index_t bytes, bool writable,
                                void* (*address_of_symbol)(const void*));
void end_borrow(storage* memory) noexcept;

#ifdef __CUDACC__
/// Only the CUDA runtime of the module that holds a symbol knows it.
SLUICE_DETAIL_HIDDEN inline void* address_of_symbol(const void* symbol) {
  void* address = nullptr;
  if (const cudaError_t status = cudaGetSymbolAddress(&address, symbol); status != cudaSuccess) {
    static_cast<void>(cudaGetLastError());
    throw error(std::string("it needs a __constant__ or __device__ variable: ") + cudaGetErrorString(status));
  }
  return address;
}
#endif

template <class T>
T* raw_pointer(T* pointer) {
  return pointer;
}
template <class Fancy>
auto raw_pointer(const Fancy& pointer) -> decltype(pointer.get()) {
  return pointer.get();
}

template <class R>
concept foreign_container = !contiguous<R> && requires(R& container) {
  *detail::raw_pointer(container.data());
  container.size();
};
}  // namespace detail

/// The caller's memory, usable wherever a buffer is. Made by `borrow`, and move-only.
///
/// From the first task until `wait()` the memory is Sluice's. It then holds the result, and is the caller's until the
/// next task. Sluice does not know of work that the caller has queued on it: synchronise first, or queue that work
/// through `with_stream`.
///
/// On a GPU, pageable and pinned memory get a mirror on the device, and the bytes that a task needs are copied. Managed
/// memory is used in place and prefetched, and device memory is used in place.
///
/// A temporary borrow is no task argument, and does not convert to a `buffer`. If a borrow is a static object made
/// before the first GPU runtime, call `wait()` before `main` ends: the GPU cannot hand the result back later.
template <detail::element T>
class borrowed : public buffer<T> {
 public:
  /// Size 0, on no runtime.
  borrowed() = default;
  borrowed(const borrowed&) = delete;
  borrowed& operator=(const borrowed&) = delete;
  /// Takes over the borrow, and leaves `other` empty.
  borrowed(borrowed&& other) noexcept { swap(other); }
  /// Ends this borrow as the destructor does, and takes over `other`.
  borrowed& operator=(borrowed&& other) noexcept {
    borrowed(std::move(other)).swap(*this);
    return *this;
  }
  /// Waits as `wait()` does, and expires every slice and `buffer` made from the borrow. It cannot throw, so it sends a
  /// failure to the runtime's handler.
  ~borrowed() {
    if (lent_.get() != nullptr) detail::end_borrow(lent_.get());
  }

  /// Exchanges the two borrows.
  void swap(borrowed& other) noexcept {
    buffer<T>::swap(other);
    std::swap(lent_, other.lent_);
  }
  /// Exchanges the two borrows.
  friend void swap(borrowed& a, borrowed& b) noexcept { a.swap(b); }

 private:
  friend detail::peer;
  borrowed(detail::peer key, detail::storage_ref lent, index_t size)
      : buffer<T>(key, lent, 0, size), lent_(std::move(lent)) {}

  // Apart from the base's handle, which a caller can rebind through a `buffer<T>&`.
  detail::storage_ref lent_;
};

/// Lends `size` elements of pageable, pinned, managed or device memory to tasks. Const memory is read-only.
///
/// The memory must outlive the borrow. Throws if it overlaps another borrow and either of the two is writable, or if it
/// is device memory of another device than the runtime's.
template <detail::element T>
[[nodiscard]] borrowed<T> borrow(const runtime& rt, T* pointer, detail::count size,
                                 detail::origin where = detail::origin::here()) {
  const detail::site at{"borrow", where};
  const index_t bytes = detail::checked_product(at, &size.value, 1, detail::size_of<T>);
  return detail::peer::make<borrowed<T>>(
      detail::begin_borrow(at, detail::peer::core_of(rt), pointer, bytes, !std::is_const_v<T>), size.value);
}

/// Lends `size` elements to the default runtime.
template <detail::element T>
[[nodiscard]] borrowed<T> borrow(T* pointer, detail::count size, detail::origin where = detail::origin::here()) {
  return sluice::borrow(default_runtime(), pointer, size, where);
}

/// Lends a contiguous range. A temporary container does not compile, as it would die before the borrow; a temporary
/// span does.
template <detail::contiguous R>
  requires std::ranges::borrowed_range<R>
[[nodiscard]] borrowed<detail::element_of<R>> borrow(const runtime& rt, R&& range,
                                                     detail::origin where = detail::origin::here()) {
  const std::span items(range);
  return sluice::borrow(rt, items.data(), items.size(), where);
}

/// Lends a contiguous range to the default runtime.
template <detail::contiguous R>
  requires std::ranges::borrowed_range<R>
[[nodiscard]] borrowed<detail::element_of<R>> borrow(R&& range, detail::origin where = detail::origin::here()) {
  return sluice::borrow(default_runtime(), std::forward<R>(range), where);
}

/// Lends a container that is no standard contiguous range, such as one of Thrust's vectors.
template <detail::foreign_container R>
[[nodiscard]] auto borrow(const runtime& rt, R& container, detail::origin where = detail::origin::here()) {
  return sluice::borrow(rt, detail::raw_pointer(container.data()), container.size(), where);
}

/// Lends such a container to the default runtime.
template <detail::foreign_container R>
[[nodiscard]] auto borrow(R& container, detail::origin where = detail::origin::here()) {
  return sluice::borrow(default_runtime(), container, where);
}

#ifdef __CUDACC__

/// Lends a `__constant__` or `__device__` variable: all the elements of an array, or else the one. It needs nvcc.
///
/// Set it with `copy` or `fill`, and name it with `also(reads(x))` in each task whose code uses it. Those tasks replay
/// as others do. Throws if the runtime is on the CPU, or if the variable is no such symbol or is borrowed already.
template <class Variable>
  requires detail::element<std::remove_all_extents_t<Variable>>
[[nodiscard]] SLUICE_DETAIL_HIDDEN borrowed<std::remove_all_extents_t<Variable>> borrow_symbol(
    const runtime& rt, Variable& variable, detail::origin where = detail::origin::here()) {
  using item = std::remove_all_extents_t<Variable>;
  return detail::peer::make<borrowed<item>>(
      detail::begin_symbol_borrow({"borrow_symbol", where}, detail::peer::core_of(rt), __builtin_addressof(variable),
                                  detail::size_of<Variable>, !std::is_const_v<item>, &detail::address_of_symbol),
      detail::size_of<Variable> / detail::size_of<item>);
}

/// Lends such a variable to the default runtime.
template <class Variable>
  requires detail::element<std::remove_all_extents_t<Variable>>
[[nodiscard]] SLUICE_DETAIL_HIDDEN auto borrow_symbol(Variable& variable,
                                                      detail::origin where = detail::origin::here()) {
  return sluice::borrow_symbol(default_runtime(), variable, where);
}

#endif

}  // namespace sluice
