// Intervals of indices.
#pragma once

#include <sluice/detail/site.hpp>

namespace sluice {

/// The indices from `first` up to, but not including, `last`. It may stand for any size of a `for_each`, which throws
/// if it runs backwards.
struct range {
  /// The first index.
  index_t first = 0;
  /// One past the last.
  index_t last = 0;

  /// No indices.
  constexpr range() = default;
  /// From 0 up to `size`.
  template <std::convertible_to<detail::count> I>
  constexpr range(I size) : last(detail::count(size).value) {}
  /// From `from` up to `to`.
  constexpr range(detail::count from, detail::count to) : first(from.value), last(to.value) {}
};

namespace detail {

/// A range for each of N dimensions, with the caller's line.
template <int N>
struct domain {
  range ranges[N];
  origin where;

  template <std::convertible_to<range> R>
    requires(N == 1)
  constexpr domain(R indices, origin at = origin::here()) : ranges{indices}, where(at) {}
  constexpr domain(range rows, range cols, origin at = origin::here())
    requires(N == 2)
      : ranges{rows, cols}, where(at) {}
  constexpr domain(range planes, range rows, range cols, origin at = origin::here())
    requires(N == 3)
      : ranges{planes, rows, cols}, where(at) {}
};

/// How many indices there are. Rejects a range that runs backwards, and a count that overflows.
index_t checked_items(const site& at, const range* ranges, int rank);

}  // namespace detail
}  // namespace sluice
