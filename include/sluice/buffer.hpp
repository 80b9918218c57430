// Arrays in device memory.
#pragma once

#include <sluice/block.hpp>
#include <sluice/detail/recording.hpp>
#include <sluice/detail/shape.hpp>
#include <sluice/view.hpp>
#include <vector>

namespace sluice {

/// Asks for a buffer whose first contents do not matter.
struct no_init_t {
  explicit no_init_t() = default;
};
/// As a buffer's last argument: leaves its contents undefined.
SLUICE_DETAIL_HIDDEN inline constexpr no_init_t no_init{};

/// A shared handle to row-major elements in device memory, whose address never changes.
///
/// Copies name the same memory, which lives until the last handle and the last task are done with it. Only tasks touch
/// the elements. Any number of threads may use one handle, unless one of them assigns to it. A `buffer<const T>` can
/// only be read.
///
/// The rank `N` is 1 to 4. `T` has a trivial copy constructor and destructor, is no array, and is aligned to at most
/// 256 bytes. A call that allocates may wait for pending frees, and throws if there is still no room.
template <detail::element T, int N = 1>
  requires detail::valid_rank<N>
class buffer {
  using count = detail::count;
  using origin = detail::origin;
  using shape = detail::shape<N>;

 public:
  /// `T`.
  using element_type = T;
  /// `T` without `const`.
  using value_type = std::remove_const_t<T>;
  /// The number of dimensions.
  static constexpr int rank = N;

  /// Size 0, on no runtime. That is also the state after a move.
  buffer() = default;

  /// All bytes zero. `extents` is `n`, `{rows, cols}`, `{planes, rows, cols}` or `{fields, planes, rows, cols}`.
  buffer(const runtime& rt, shape extents) : buffer(rt, extents, no_init) {
    const char zero = 0;
    detail::fill_bytes(detail::site("buffer", extents.where), bytes(), &zero, 1);
  }
  /// Contents undefined.
  buffer(const runtime& rt, shape extents, no_init_t /*tag*/)
      : buffer(detail::peer{}, allocate("buffer", detail::peer::core_of(rt), extents), 0, extents) {}

  /// All bytes zero, on the default runtime.
  explicit buffer(shape extents) : buffer(default_runtime(), extents) {}
  /// Contents undefined, on the default runtime.
  buffer(shape extents, no_init_t tag) : buffer(default_runtime(), extents, tag) {}

  /// A copy of a contiguous host range, which may change or die as soon as this returns. For a large range the call
  /// waits for the copy. Rank 1 only; `T` can be deduced.
  template <detail::contiguous_of<T> R>
    requires(N == 1)
  buffer(const runtime& rt, const R& range, origin at = origin::here()) {
    const std::span items(range);
    extents_[0] = static_cast<index_t>(items.size());
    if constexpr (detail::unpadded<value_type>) detail::note_bytes(items.data(), items.size_bytes());
    memory_ = detail::allocate_copy({"buffer", at}, detail::peer::core_of(rt), items.data(), bytes().bytes);
  }
  /// A copy of a contiguous host range, on the default runtime.
  template <detail::contiguous_of<T> R>
    requires(N == 1)
  explicit buffer(const R& range, origin at = origin::here()) : buffer(default_runtime(), range, at) {}

  /// A read-only handle to the same memory.
  template <class U>
    requires(std::same_as<const U, T> && !std::same_as<U, T>)
  buffer(const buffer<U, N>& other) : buffer(detail::peer{}, other.memory_, other.offset_, other.extents()) {}

  /// A borrow that ends with the statement would leave this handle expired: name the borrow.
  template <class U>
  buffer(borrowed<U>&&) = delete;
  template <class U>
  buffer& operator=(borrowed<U>&&) = delete;

  /// Another handle to the same memory.
  buffer(const buffer&) = default;
  /// Rebinds the handle. To copy elements, use `copy`.
  buffer& operator=(const buffer&) = default;
  /// Takes over the handle, and leaves `other` empty.
  buffer(buffer&& other) noexcept { swap(other); }
  /// Takes over the handle, and leaves `other` empty.
  buffer& operator=(buffer&& other) noexcept {
    buffer(std::move(other)).swap(*this);
    return *this;
  }
  /// Never waits.
  ~buffer() = default;

  /// The number of elements.
  [[nodiscard]] index_t size() const { return extents_[0] * row_size(); }
  /// Whether there are no elements.
  [[nodiscard]] bool empty() const { return size() == 0; }
  /// The length of dimension `d`. Throws if there is none.
  [[nodiscard]] index_t extent(int d, origin at = origin::here()) const {
    return extents_[detail::checked_dimension({"extent", at}, d, N)];
  }
  /// The elements from one index of dimension `d` to the next. Throws if there is none.
  [[nodiscard]] index_t stride(int d, origin at = origin::here()) const {
    index_t total = 1;
    for (int inner = detail::checked_dimension({"stride", at}, d, N) + 1; inner < N; ++inner) total *= extents_[inner];
    return total;
  }

  /// `length` elements (rows, where N > 1) from `offset` on, in the same memory. Tasks on slices that share no element
  /// are independent. Throws if they do not lie within the buffer.
  [[nodiscard]] buffer slice(count offset, count length, origin at = origin::here()) const {
    if (offset.value < 0 || length.value < 0 || offset.value > extents_[0] - length.value) {
      detail::reject({"slice", at}, "offset {} and count {} do not lie within {}",
                     {offset.value, length.value, extents_[0]});
    }
    buffer part = *this;
    part.offset_ += offset.value * row_size() * detail::size_of<T>;
    part.extents_[0] = length.value;
    return part;
  }

  /// The box with these indices, in the same memory. Tasks on boxes that share no element are independent. Throws if it
  /// does not lie within the buffer.
  [[nodiscard]] block_handle<T, N> block(range items, origin at = origin::here()) const
    requires(N == 1)
  {
    return block_handle<T, N>(*this).narrowed({items}, at);
  }
  /// The same at rank 2, as in `x.block({i, i + 8}, {j, j + 8})`.
  [[nodiscard]] block_handle<T, N> block(range rows, range cols, origin at = origin::here()) const
    requires(N == 2)
  {
    return block_handle<T, N>(*this).narrowed({rows, cols}, at);
  }
  /// The same at rank 3.
  [[nodiscard]] block_handle<T, N> block(range planes, range rows, range cols, origin at = origin::here()) const
    requires(N == 3)
  {
    return block_handle<T, N>(*this).narrowed({planes, rows, cols}, at);
  }
  /// The same at rank 4.
  [[nodiscard]] block_handle<T, N> block(range fields, range planes, range rows, range cols,
                                         origin at = origin::here()) const
    requires(N == 4)
  {
    return block_handle<T, N>(*this).narrowed({fields, planes, rows, cols}, at);
  }

  /// The same elements in one dimension. Every `reshape` throws unless the product of the extents is `size()`.
  [[nodiscard]] buffer<T, 1> reshape(count length, origin at = origin::here()) const {
    return reshaped(detail::shape<1>(length, at));
  }
  /// The same elements in two dimensions.
  [[nodiscard]] buffer<T, 2> reshape(count rows, count cols, origin at = origin::here()) const {
    return reshaped(detail::shape<2>(rows, cols, at));
  }
  /// The same elements in three dimensions.
  [[nodiscard]] buffer<T, 3> reshape(count planes, count rows, count cols, origin at = origin::here()) const {
    return reshaped(detail::shape<3>(planes, rows, cols, at));
  }
  /// The same elements in four dimensions.
  [[nodiscard]] buffer<T, 4> reshape(count fields, count planes, count rows, count cols,
                                     origin at = origin::here()) const {
    return reshaped(detail::shape<4>(fields, planes, rows, cols, at));
  }
  /// The same elements as `{rows, cols}`.
  [[nodiscard]] buffer<T, 2> reshape(detail::shape<2> extents) const { return reshaped(extents); }
  /// The same elements as `{planes, rows, cols}`.
  [[nodiscard]] buffer<T, 3> reshape(detail::shape<3> extents) const { return reshaped(extents); }
  /// The same elements as `{fields, planes, rows, cols}`.
  [[nodiscard]] buffer<T, 4> reshape(detail::shape<4> extents) const { return reshaped(extents); }

  /// The same bytes as elements of `U`. The last extent changes to fit, and read-only stays read-only. Throws unless
  /// that extent divides evenly and the start is aligned for `U`.
  template <detail::element U>
  [[nodiscard]] buffer<std::conditional_t<std::is_const_v<T>, const U, U>, N> as(origin at = origin::here()) const {
    shape fitted = extents();
    const index_t run = extents_[N - 1] * detail::size_of<T>;
    if (run % detail::size_of<U> != 0) {
      detail::reject({"as", at}, "{} bytes are no whole number of {}-byte elements", {run, detail::size_of<U>});
    }
    detail::check_alignment({"as", at}, bytes(), alignof(U));
    fitted.extents[N - 1] = run / detail::size_of<U>;
    return {detail::peer{}, memory_, offset_, fitted};
  }

  /// New, writable memory with the same contents. Returns at once.
  [[nodiscard]] buffer<value_type, N> clone(origin at = origin::here()) const {
    return buffer<value_type, N>::copy_of({"clone", at}, bytes(), extents());
  }

  /// Waits for the tasks that write these elements, and returns them. Throws if they are spoiled.
  [[nodiscard]] std::vector<value_type> to_vector(origin at = origin::here()) const {
    constexpr bool packed = std::same_as<value_type, bool>;  // vector<bool> has no data()
    std::vector<std::conditional_t<packed, unsigned char, value_type>> items(static_cast<std::size_t>(size()));
    detail::read_bytes({"to_vector", at}, bytes(), items.data());
    if constexpr (packed) {
      return {items.begin(), items.end()};
    } else {
      return items;
    }
  }

  /// Waits for the tasks that read or write these elements. Throws if they are spoiled.
  /// Borrowed memory then holds the result, and is the caller's until the next task.
  void wait(origin at = origin::here()) const { detail::wait_for({"wait", at}, bytes()); }

  /// Exchanges the handles. No element moves.
  void swap(buffer& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(offset_, other.offset_);
    std::swap(extents_, other.extents_);
  }
  /// Exchanges the handles, as `std::swap` does.
  friend void swap(buffer& a, buffer& b) noexcept { a.swap(b); }

 private:
  friend detail::peer;
  template <detail::element U, int M>
    requires detail::valid_rank<M>
  friend class buffer;
  template <detail::element U, int M>
    requires detail::valid_rank<M>
  friend class block_handle;
  template <detail::element U>
  friend class borrowed;

  buffer(detail::peer /*key*/, detail::storage_ref memory, index_t offset, const shape& extents)
      : memory_(std::move(memory)), offset_(offset) {
    for (int d = 0; d < N; ++d) extents_[d] = extents.extents[d];
  }

  static detail::storage_ref allocate(const char* call, detail::core& owner, const shape& extents) {
    const detail::site at{call, extents.where};
    return detail::allocate(at, owner, detail::checked_product(at, extents.extents, N, detail::size_of<T>));
  }

  static buffer copy_of(const detail::site& at, const detail::region& source, shape extents) {
    extents.where = at.where;
    if (source.memory == nullptr) return {detail::peer{}, detail::storage_ref(), 0, extents};
    buffer twin(detail::peer{}, allocate(at.call, detail::core_of(source), extents), 0, extents);
    detail::copy_bytes(at, source, twin.bytes());
    return twin;
  }

  [[nodiscard]] shape extents() const {
    shape all;
    for (int d = 0; d < N; ++d) all.extents[d] = extents_[d];
    return all;
  }

  [[nodiscard]] index_t row_size() const {
    index_t total = 1;
    for (int d = 1; d < N; ++d) total *= extents_[d];
    return total;
  }

  [[nodiscard]] detail::region bytes() const { return {memory_.get(), offset_, size() * detail::size_of<T>}; }

  template <int M>
  [[nodiscard]] buffer<T, M> reshaped(const detail::shape<M>& extents) const {
    const detail::site at{"reshape", extents.where};
    const index_t wanted = detail::checked_product(at, extents.extents, M, detail::size_of<T>) / detail::size_of<T>;
    if (wanted != size()) detail::reject(at, "the extents hold {} elements, the buffer {}", {wanted, size()});
    return {detail::peer{}, memory_, offset_, extents};
  }

  detail::storage_ref memory_;
  index_t offset_ = 0;
  index_t extents_[N] = {};
};

template <detail::contiguous R>
buffer(const R&) -> buffer<std::remove_cv_t<detail::element_of<R>>>;
template <detail::contiguous R>
buffer(const runtime&, const R&) -> buffer<std::remove_cv_t<detail::element_of<R>>>;

}  // namespace sluice
