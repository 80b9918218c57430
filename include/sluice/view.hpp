// What a task sees of a buffer or a block.
#pragma once

#include <concepts>
#include <sluice/detail/box_layout.hpp>
#include <type_traits>

#ifdef SLUICE_CHECKED
#include <sluice/detail/bounds_check.hpp>
#include <sluice/detail/iterate/reach_check.hpp>
#endif

namespace sluice {

namespace detail {
struct view_access;

/// `first - count`, which may lie outside the array. A GPU would wrap such an address of shared
/// memory round in 32 bits, so the compiler is not told which memory it is.
template <class T>
SLUICE_FN T* before(T* first, index_t count) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(first));
#endif
  return first - count;
}
}  // namespace detail

#ifdef SLUICE_CHECKED
inline namespace checked {  // These views are larger, and must not be linked with the others
#endif

/// Row-major elements, valid while the task runs. `view<const T, N>` declares a read; `view<T, N>` a read and a write.
///
/// It checks no bounds, unless `SLUICE_CHECKED` is defined in all of a program's files. An index outside the view then
/// fails the task, with the task's line, the index and the extents, and so does one beyond the reach of a stage of
/// `iterate`. Pointers are never checked.
template <class T, int N = 1>
  requires detail::valid_rank<N>
class view {
 public:
  /// `T`.
  using element_type = T;
  /// `T` without `const`.
  using value_type = std::remove_cv_t<T>;

  /// No elements.
  view() = default;

  /// Over row-major memory, with an extent for each dimension.
  template <std::integral... Extent>
    requires(sizeof...(Extent) == N)
  SLUICE_FN constexpr view(T* data, Extent... extents) : data_(data), sizes_{static_cast<index_t>(extents)...} {
    for (int d = N - 2; d >= 0; --d) sizes_[N + d] = sizes_[d + 1] * stride(d + 1);
  }

  /// A read-only view of the same elements.
  template <class U>
    requires(std::same_as<const U, T> && !std::same_as<U, T>)
  SLUICE_FN constexpr view(const view<U, N>& other) : data_(other.data_) {
    for (int k = 0; k < numbers; ++k) sizes_[k] = other.sizes_[k];
    for (int d = 0; d < tile_numbers; ++d) origin_[d] = other.origin_[d];
#ifdef SLUICE_CHECKED
    window_ = other.window_;
    blame_ = other.blame_;
#endif
  }

  /// An element, at rank 1.
  SLUICE_FN constexpr T& operator[](index_t i) const
    requires(N == 1)
  {
    return element(i - origin_[1], i);
  }
  /// An element, at rank 1.
  SLUICE_FN constexpr T& operator()(index_t i) const
    requires(N == 1)
  {
    return (*this)[i];
  }
  /// Row `i` and column `j`, at rank 2.
  SLUICE_FN constexpr T& operator()(index_t i, index_t j) const
    requires(N == 2)
  {
    return element(((i - origin_[0]) & ~index_t{origin_[2]}) * stride(0) + (j - origin_[1]), i, j);
  }
  /// Plane `i`, row `j` and column `k`, at rank 3.
  SLUICE_FN constexpr T& operator()(index_t i, index_t j, index_t k) const
    requires(N == 3)
  {
    return element((i & ~index_t{origin_[2]}) * stride(0) + (j - origin_[0]) * stride(1) + (k - origin_[1]), i, j, k);
  }
  /// Field `f`, plane `i`, row `j` and column `k`, at rank 4.
  SLUICE_FN constexpr T& operator()(index_t f, index_t i, index_t j, index_t k) const
    requires(N == 4)
  {
    return element(f * stride(0) + i * stride(1) + j * stride(2) + k, f, i, j, k);
  }

  /// The length of dimension `d`.
  [[nodiscard]] SLUICE_FN constexpr index_t extent(int d) const { return sizes_[d]; }
  /// The elements from one index of dimension `d` to the next.
  [[nodiscard]] SLUICE_FN constexpr index_t stride(int d) const { return d < N - 1 ? sizes_[N + d] : 1; }
  /// The number of elements.
  [[nodiscard]] SLUICE_FN constexpr index_t size() const {
    index_t total = 1;
    for (int d = 0; d < N; ++d) total *= sizes_[d];
    return total;
  }
  /// Whether there are no elements.
  [[nodiscard]] SLUICE_FN constexpr bool empty() const { return size() == 0; }

  /// The first element. Null if the rows are not contiguous, as in most blocks, and in a tile of `iterate` that has
  /// two or three dimensions.
  [[nodiscard]] SLUICE_FN constexpr T* data() const {
#ifdef SLUICE_CHECKED
    if (window_ != nullptr) window_->note_pointer();
#endif
    if (N > 1 && (origin_[0] | origin_[1] | origin_[tile_numbers - 1]) != 0) return nullptr;
    index_t inner = sizes_[N - 1];
    for (int d = N - 2; d >= 0; inner *= sizes_[d--]) {
      if (stride(d) != inner && sizes_[d] > 1) return nullptr;
    }
    if (N == 1 && origin_[1] != 0) return detail::before(data_, origin_[1]);
    return data_;
  }
  /// `data()`.
  [[nodiscard]] SLUICE_FN constexpr T* begin() const { return data(); }
  /// One past the last element. Only if the rows are contiguous.
  [[nodiscard]] SLUICE_FN constexpr T* end() const { return data() + size(); }

 private:
  friend detail::view_access;
  template <class U, int M>
    requires detail::valid_rank<M>
  friend class view;

  // The extents, and then all strides but the last. A tile stands in for the whole by its stride and its origin.
  static constexpr int numbers = 2 * N - 1;
  static constexpr int tile_numbers = N == 2 || N == 3 ? 3 : 2;

  [[nodiscard]] SLUICE_FN constexpr T& element(index_t offset,
                                               [[maybe_unused]] std::same_as<index_t> auto... indices) const {
#ifdef SLUICE_CHECKED
    constexpr bool may_have_reach = N <= 3;
    if constexpr (may_have_reach) {
      if (window_ != nullptr && !window_->admits({indices...}, sizes_)) return *data_;
    }
    detail::check_bounds<N>(blame_, {indices...}, sizes_);
    if constexpr (may_have_reach && !std::is_const_v<T>) {
      if (window_ != nullptr) window_->watch({indices...}, data_ + offset, sizeof(T));
    }
#endif
    return data_[offset];
  }

  T* data_ = nullptr;
  index_t sizes_[numbers] = {};
  // The row and column that `data_` points at. The first dimension may be a ring, and the third number has the bits of
  // its index that do not count.
  int origin_[tile_numbers] = {};
#ifdef SLUICE_CHECKED
  detail::reach_window* window_ = nullptr;
  detail::bounds_blame blame_;
#endif
};

#ifdef SLUICE_CHECKED
}  // namespace checked
#endif

struct detail::view_access {
  template <class T, int N>
  SLUICE_FN static constexpr T*& first(view<T, N>& of) {
    return of.data_;
  }

  /// With the extents and strides of a buffer or a block.
  template <class T, int N, class Handle>
  static view<T, N> shaped_as(T* first, const Handle& x) {
    view<T, N> made;
    made.data_ = first;
    for (int d = 0; d < N; ++d) made.sizes_[d] = x.extent(d);
    for (int d = 0; d < N - 1; ++d) made.sizes_[N + d] = x.stride(d);
    return made;
  }

  /// The same view, of which the compiler now knows that it is no tile.
  template <class T, int N>
  SLUICE_FN static constexpr view<T, N> whole(view<T, N> made) {
    for (int& each : made.origin_) each = 0;
    return made;
  }

  template <class T, int N>
  SLUICE_FN static view<T, N> tile(view<T, N> made, T* cell, int row, int column, [[maybe_unused]] int pitch) {
    made.data_ = cell;
    made.origin_[0] = row;
    made.origin_[1] = column;
    if constexpr (N > 1) {
      made.sizes_[2 * N - 2] = pitch;
      made.origin_[2] = 0;
    }
    return made;
  }

  /// A tile whose rows, or planes, lie in a ring. `layers` is a power of two.
  template <class T, int N>
  SLUICE_FN static view<T, N> ring(view<T, N> made, int layers, int cells_in_a_layer) {
    made.origin_[2] = -layers;
    made.sizes_[N] = cells_in_a_layer;
    return made;
  }

#ifdef SLUICE_CHECKED
  template <class T, int N>
  SLUICE_FN static view<T, N> within(view<T, N> made, reach_window* window) {
    made.window_ = window;
    return made;
  }

  template <class T, int N>
  static view<T, N> blaming(view<T, N> made, const bounds_blame& blame) {
    made.blame_ = blame;
    return made;
  }
#endif
};

}  // namespace sluice
