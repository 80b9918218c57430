// The orders that sorts know.
#pragma once

#include <functional>
#include <sluice/detail/algorithm/number.hpp>

#ifdef __CUDACC__
#include <cuda/std/functional>
#endif

namespace sluice::detail {

/// By `<`, or its reverse, with NaNs last in both.
template <bool IsDescending>
struct natural_order {
  template <class T>
  SLUICE_FN bool operator()(const T& a, const T& b) const {
    return (IsDescending ? detail::is_less(b, a) : detail::is_less(a, b)) || (detail::is_nan(b) && !detail::is_nan(a));
  }
};

using ascending = natural_order<false>;
using descending = natural_order<true>;

/// Whether `Less` is a `Standard<T>` that compares keys as they are, or as wider floats.
template <class Less, template <class> class Standard, class Key>
inline constexpr bool compares_as =
    one_of<Less, Standard<void>, Standard<Key>> || (narrow_float<Key> && std::same_as<Less, Standard<float>>) ||
    (floating<Key> && sizeof(Key) < sizeof(double) && std::same_as<Less, Standard<double>>);

template <class Less, class Key>
concept standard_less = std::same_as<Less, std::ranges::less> ||
#ifdef __CUDACC__
                        compares_as<Less, ::cuda::std::less, Key> ||
#endif
                        compares_as<Less, std::less, Key>;

template <class Less, class Key>
concept standard_greater = std::same_as<Less, std::ranges::greater> ||
#ifdef __CUDACC__
                           compares_as<Less, ::cuda::std::greater, Key> ||
#endif
                           compares_as<Less, std::greater, Key>;

/// The standard's comparisons give NaN no place, so for numbers the natural orders stand in.
template <class Key, class Less>
decltype(auto) order_for([[maybe_unused]] const Less& less) {
  if constexpr (number<Key> && standard_less<Less, Key>) {
    return ascending{};
  } else if constexpr (number<Key> && standard_greater<Less, Key>) {
    return descending{};
  } else {
    return less;
  }
}

}  // namespace sluice::detail
