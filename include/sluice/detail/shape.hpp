// A buffer's extents as the caller wrote them, and host ranges.
#pragma once

#include <sluice/detail/site.hpp>
#include <span>
#include <utility>

namespace sluice::detail {

/// `n`, `{rows, cols}`, `{planes, rows, cols}` and so on, with the caller's line.
template <int N>
struct shape {
  index_t extents[N] = {};
  origin where;

  constexpr shape() = default;
  template <std::convertible_to<count> I>
    requires(N == 1)
  constexpr shape(I size, origin at = origin::here()) : extents{count(size).value}, where(at) {}
  constexpr shape(count rows, count cols, origin at = origin::here())
    requires(N == 2)
      : extents{rows.value, cols.value}, where(at) {}
  constexpr shape(count planes, count rows, count cols, origin at = origin::here())
    requires(N == 3)
      : extents{planes.value, rows.value, cols.value}, where(at) {}
  constexpr shape(count fields, count planes, count rows, count cols, origin at = origin::here())
    requires(N == 4)
      : extents{fields.value, planes.value, rows.value, cols.value}, where(at) {}
};

inline int checked_dimension(const site& at, int d, int rank) {
  if (d < 0 || d >= rank) reject(at, "there is no dimension {} in {}", {d, rank});
  return d;
}

/// Contiguous elements that the host can name: a vector, array, span, string and the like.
template <class R>
concept contiguous = requires(R& range) { std::span(range); };

template <contiguous R>
struct span_traits {
  using element = typename decltype(std::span(std::declval<R&>()))::element_type;
};

template <contiguous R>
using element_of = typename span_traits<R>::element;

template <class R, class T>
concept contiguous_of = contiguous<R> && std::same_as<std::remove_cv_t<element_of<R>>, std::remove_cv_t<T>>;

}  // namespace sluice::detail
