// Boxes of a buffer: a column, a face of a grid, a tile of a matrix.
#pragma once

#include <sluice/detail/region.hpp>
#include <sluice/detail/shape.hpp>
#include <sluice/range.hpp>
#include <vector>

namespace sluice {

template <detail::element T, int N>
  requires detail::valid_rank<N>
class buffer;

template <detail::element T>
class borrowed;

namespace detail {
/// Throws an error with the box and both shapes.
[[noreturn]] void reject_block(const site& at, const range* box, const index_t* extents, int rank);
}  // namespace detail

/// A shared handle to a box of a buffer or a borrow. Call it `block<T, N>`: a class cannot share a member's name.
///
/// It is data as a buffer is, and keeps all of the buffer alive. It binds to a `view<T, N>`, indexed from 0, or to a
/// `T*` at its first element, with `stride` as the leading dimension. Tracking it costs the same for any number of
/// rows. Where elements have an order, as in `copy` and `argmax`, it is row by row.
///
/// Scans, sorts, selections, histograms, segmented reductions and transforms by FFT take buffers only: give them a
/// `clone()`. `iterate` keeps no block on the chip, and cannot swap one.
template <detail::element T, int N>
  requires detail::valid_rank<N>
class block_handle {
  using origin = detail::origin;

 public:
  /// `T`.
  using element_type = T;
  /// `T` without `const`.
  using value_type = std::remove_const_t<T>;
  /// The number of dimensions.
  static constexpr int rank = N;

  /// Size 0, on no runtime. That is also the state after a move.
  block_handle() = default;

  /// All of a buffer.
  template <class U>
    requires(std::same_as<U, T> || std::same_as<const U, T>)
  block_handle(const buffer<U, N>& whole) : memory_(whole.memory_), offset_(whole.offset_) {
    index_t stride = 1;
    for (int d = N - 1; d >= 0; --d) {
      extents_[d] = whole.extents_[d];
      strides_[d] = std::exchange(stride, stride * extents_[d]);
    }
  }

  /// A borrow that ends with the statement would leave this handle expired: name the borrow.
  template <class U>
  block_handle(borrowed<U>&&) = delete;

  /// A read-only handle to the same box.
  template <class U>
    requires(std::same_as<const U, T> && !std::same_as<U, T>)
  block_handle(const block_handle<U, N>& other) : memory_(other.memory_), offset_(other.offset_) {
    for (int d = 0; d < N; ++d) {
      extents_[d] = other.extents_[d];
      strides_[d] = other.strides_[d];
    }
  }

  /// Another handle to the same box.
  block_handle(const block_handle&) = default;
  /// Rebinds the handle. To copy elements, use `copy`.
  block_handle& operator=(const block_handle&) = default;
  /// Takes over the handle, and leaves `other` empty.
  block_handle(block_handle&& other) noexcept { swap(other); }
  /// Takes over the handle, and leaves `other` empty.
  block_handle& operator=(block_handle&& other) noexcept {
    block_handle(std::move(other)).swap(*this);
    return *this;
  }
  /// Never waits.
  ~block_handle() = default;

  /// The number of elements.
  [[nodiscard]] index_t size() const {
    index_t total = 1;
    for (const index_t each : extents_) total *= each;
    return total;
  }
  /// Whether there are no elements.
  [[nodiscard]] bool empty() const { return size() == 0; }
  /// The length of dimension `d`. Throws if there is none.
  [[nodiscard]] index_t extent(int d, origin at = origin::here()) const {
    return extents_[detail::checked_dimension({"extent", at}, d, N)];
  }
  /// The elements from one index of dimension `d` to the next. A matrix's leading dimension is `stride(0)`.
  [[nodiscard]] index_t stride(int d, origin at = origin::here()) const {
    return strides_[detail::checked_dimension({"stride", at}, d, N)];
  }

  /// The box with these indices, in the same memory. Tasks on boxes that share no element are independent. Throws if it
  /// does not lie within the block.
  [[nodiscard]] block_handle<T, N> block(range items, origin at = origin::here()) const
    requires(N == 1)
  {
    return block_handle(*this).narrowed({items}, at);
  }
  /// The same at rank 2, as in `x.block({i, i + 8}, {j, j + 8})`.
  [[nodiscard]] block_handle<T, N> block(range rows, range cols, origin at = origin::here()) const
    requires(N == 2)
  {
    return block_handle(*this).narrowed({rows, cols}, at);
  }
  /// The same at rank 3.
  [[nodiscard]] block_handle<T, N> block(range planes, range rows, range cols, origin at = origin::here()) const
    requires(N == 3)
  {
    return block_handle(*this).narrowed({planes, rows, cols}, at);
  }
  /// The same at rank 4.
  [[nodiscard]] block_handle<T, N> block(range fields, range planes, range rows, range cols,
                                         origin at = origin::here()) const
    requires(N == 4)
  {
    return block_handle(*this).narrowed({fields, planes, rows, cols}, at);
  }

  /// The same elements, in the same memory, as a buffer. Throws if there are gaps between them.
  [[nodiscard]] buffer<T, N> as_buffer(origin at = origin::here()) const {
    index_t inner = 1;
    for (int d = N - 1; d >= 0 && !empty(); inner *= extents_[d--]) {
      if (extents_[d] > 1 && strides_[d] != inner) {
        detail::reject({"as_buffer", at}, "dimension {} has stride {}, and a buffer's would be {}",
                       {d, strides_[d], inner});
      }
    }
    return {detail::peer{}, memory_, offset_, shape()};
  }

  /// A new, writable buffer with the same shape and contents. Returns at once.
  [[nodiscard]] buffer<value_type, N> clone(origin at = origin::here()) const { return packed({"clone", at}); }

  /// Waits for the tasks that write these elements, and returns them. Throws if they are spoiled.
  [[nodiscard]] std::vector<value_type> to_vector(origin at = origin::here()) const {
    return packed({"to_vector", at}).to_vector(at);
  }

  /// Waits for the tasks that read or write these elements. Throws if they are spoiled.
  /// Borrowed memory then holds the result, and is the caller's until the next task.
  void wait(origin at = origin::here()) const { detail::wait_for({"wait", at}, bytes()); }

  /// Exchanges the handles. No element moves.
  void swap(block_handle& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(offset_, other.offset_);
    std::swap(extents_, other.extents_);
    std::swap(strides_, other.strides_);
  }
  /// Exchanges the handles, as `std::swap` does.
  friend void swap(block_handle& a, block_handle& b) noexcept { a.swap(b); }

 private:
  friend detail::peer;
  template <detail::element U, int M>
    requires detail::valid_rank<M>
  friend class block_handle;
  template <detail::element U, int M>
    requires detail::valid_rank<M>
  friend class buffer;

  block_handle(detail::peer /*key*/, detail::storage_ref memory, index_t offset, const index_t* extents,
               const index_t* strides)
      : memory_(std::move(memory)), offset_(offset) {
    for (int d = 0; d < N; ++d) {
      extents_[d] = extents[d];
      strides_[d] = strides[d];
    }
  }

  [[nodiscard]] block_handle narrowed(const range (&box)[N], origin at) && {
    index_t first = 0;
    for (int d = 0; d < N; ++d) {
      if (box[d].first < 0 || box[d].last < box[d].first || box[d].last > extents_[d]) {
        detail::reject_block({"block", at}, box, extents_, N);
      }
      first += box[d].first * strides_[d];
    }
    for (int d = 0; d < N; ++d) extents_[d] = box[d].last - box[d].first;
    if (!empty()) offset_ += first * detail::size_of<T>;
    return std::move(*this);
  }

  [[nodiscard]] detail::region bytes() const {
    detail::region all{memory_.get(), offset_, size() * detail::size_of<T>};
    if (N == 1 || empty()) return all;
    all.layout.run = extents_[N - 1] * detail::size_of<T>;
    for (int d = 0; d < N - 1; ++d) all.layout.axes[N - 2 - d] = {extents_[d], strides_[d] * detail::size_of<T>};
    return all;
  }

  [[nodiscard]] detail::shape<N> shape() const {
    detail::shape<N> same;
    for (int d = 0; d < N; ++d) same.extents[d] = extents_[d];
    return same;
  }

  [[nodiscard]] buffer<value_type, N> packed(const detail::site& at) const {
    return buffer<value_type, N>::copy_of(at, bytes(), shape());
  }

  detail::storage_ref memory_;
  index_t offset_ = 0;
  index_t extents_[N] = {};
  index_t strides_[N] = {};
};

/// What `x.block(...)` gives.
template <detail::element T, int N = 1>
using block = block_handle<T, N>;

}  // namespace sluice
