// Tasks that move and set bytes.
#pragma once

#include <sluice/detail/data_traits.hpp>

namespace sluice {

namespace detail {

template <class From, class To>
void check_copy(const site& at, const region& from, const region& to) {
  static_assert(!read_only_data<To>, "sluice: copy cannot write to read-only data");
  static_assert(std::same_as<From, value_of<To>>, "sluice: copy needs the same element type on both sides");
  if (from.bytes != to.bytes) {
    reject(at, "the source has {} elements, the destination {}",
           {from.bytes / size_of<From>, to.bytes / size_of<From>});
  }
}

}  // namespace detail

/// Copies between buffers, blocks, borrows or scalars of one element type, row by row, and returns at once. Overlap
/// behaves as in `memmove`. Throws if the sizes differ. If the source is sound, spoiled bytes of `to` are sound again.
///
/// The two may be on different runtimes, except in the body of a loop. The copy is then ordered on both, and later
/// writers of `from` wait for the earlier users of `to`. If the source is spoiled, so is `to`.
template <detail::typed_data From, detail::typed_data To>
void copy(From&& from, To&& to, detail::origin where = detail::origin::here()) {
  detail::refuse_temporary_borrows<From, To>();
  const detail::site at{"copy", where};
  detail::check_copy<detail::value_of<From>, To>(at, detail::region_of(from), detail::region_of(to));
  detail::copy_bytes(at, detail::region_of(from), detail::region_of(to));
}

/// Uploads a contiguous host range, which may change or die as soon as this returns. Throws if the sizes differ.
///
/// It waits for no task. A large range is first copied to a temporary buffer, and the call waits for that.
template <detail::contiguous R, detail::typed_data To>
  requires(!detail::data<R>)
void copy(const R& range, To&& to, detail::origin where = detail::origin::here()) {
  detail::refuse_temporary_borrows<To>();
  using item = std::remove_cv_t<detail::element_of<const R>>;
  const detail::site at{"copy", where};
  const std::span items(range);
  detail::check_copy<item, To>(at, {.bytes = std::ssize(items) * detail::size_of<item>}, detail::region_of(to));
  if constexpr (detail::unpadded<item>) detail::note_bytes(items.data(), items.size_bytes());
  detail::upload_bytes(at, items.data(), detail::region_of(to));
}

/// Sets every element of a buffer, block, borrow or scalar to `value`, and returns at once. Spoiled bytes are sound
/// again.
template <detail::typed_data To>
void fill(To&& to, const detail::value_of<To>& value, detail::origin where = detail::origin::here()) {
  detail::refuse_temporary_borrows<To>();
  static_assert(!detail::read_only_data<To>, "sluice: fill cannot write to read-only data");
  detail::note_value(value);
  detail::fill_bytes({"fill", where}, detail::region_of(to), &value, detail::size_of<detail::value_of<To>>);
}

}  // namespace sluice
