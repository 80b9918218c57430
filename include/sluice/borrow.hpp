#pragma once

#include <sluice/buffer.hpp>

namespace sluice {

namespace detail {
storage_ref begin_borrow(const site& at, core& owner, const void* address, index_t bytes, bool writable);
void end_borrow(storage* memory) noexcept;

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

/// The caller's memory, usable wherever a buffer is. Made by `borrow`.
///
/// From the first task until `wait()` the memory is Sluice's. The destructor waits as `wait()`
/// does, sends a failure to the runtime's handler, and expires every slice and copy of the handle.
template <detail::element T>
class borrowed : public buffer<T> {
 public:
  borrowed() = default;
  borrowed(const borrowed&) = delete;
  borrowed& operator=(const borrowed&) = delete;
  borrowed(borrowed&& other) noexcept { swap(other); }
  borrowed& operator=(borrowed&& other) noexcept {
    borrowed(std::move(other)).swap(*this);
    return *this;
  }
  ~borrowed() {
    if (loan_.get() != nullptr) detail::end_borrow(loan_.get());
  }

  void swap(borrowed& other) noexcept {
    buffer<T>::swap(other);
    std::swap(loan_, other.loan_);
  }
  friend void swap(borrowed& a, borrowed& b) noexcept { a.swap(b); }

 private:
  friend detail::peer;
  borrowed(detail::peer key, detail::storage_ref loan, index_t size)
      : buffer<T>(key, loan, 0, size), loan_(std::move(loan)) {}

  // Apart from the base's handle, which a caller can rebind through a `buffer<T>&`.
  detail::storage_ref loan_;
};

/// Lends `size` elements of pageable, pinned, managed or device memory to tasks. Const memory is
/// read-only. Throws if the memory overlaps another borrow and either of the two is writable.
template <detail::element T>
[[nodiscard]] borrowed<T> borrow(const runtime& rt, T* pointer, detail::count size,
                                 detail::origin where = detail::origin::here()) {
  const detail::site at{"borrow", where};
  const index_t bytes = detail::checked_product(at, &size.value, 1, detail::size_of<T>);
  return detail::peer::make<borrowed<T>>(
      detail::begin_borrow(at, detail::peer::core_of(rt), pointer, bytes, !std::is_const_v<T>), size.value);
}

template <detail::element T>
[[nodiscard]] borrowed<T> borrow(T* pointer, detail::count size, detail::origin where = detail::origin::here()) {
  return sluice::borrow(default_runtime(), pointer, size, where);
}

/// Lends a contiguous range. A temporary container is refused, as it would die before the borrow.
template <detail::contiguous R>
  requires std::ranges::borrowed_range<R>
[[nodiscard]] borrowed<detail::element_of<R>> borrow(const runtime& rt, R&& range,
                                                     detail::origin where = detail::origin::here()) {
  const std::span items(range);
  return sluice::borrow(rt, items.data(), items.size(), where);
}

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

template <detail::foreign_container R>
[[nodiscard]] auto borrow(R& container, detail::origin where = detail::origin::here()) {
  return sluice::borrow(default_runtime(), container, where);
}

}  // namespace sluice
