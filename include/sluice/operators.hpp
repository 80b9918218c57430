// Operators for reductions and scans. Any associative SLUICE_FN functor serves as well.
#pragma once

#include <concepts>
#include <sluice/config.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice {

/// A value and where it was found.
template <class T>
struct located {
  T value;
  index_t index;

  friend bool operator==(const located&, const located&) = default;
};

namespace detail {

template <class T>
SLUICE_FN constexpr bool is_nan(const T& value) {
  if constexpr (std::floating_point<T>) {
    return value != value;  // NOLINT(misc-redundant-expression): true only of NaN
  } else {
    return false;
  }
}

/// Keeps the lesser or the greater. As in NumPy, NaN beats every number, and the first of equals wins.
template <bool Greater>
struct extreme {
  template <class T>
  SLUICE_FN static constexpr bool beats(const T& a, const T& b) {
    return is_nan(a) || (Greater ? b < a : a < b);
  }

  template <class T>
  SLUICE_FN constexpr T operator()(const T& a, const T& b) const {
    return beats(b, a) ? b : a;
  }

  template <class T>
  SLUICE_FN constexpr located<T> operator()(const located<T>& a, const located<T>& b) const {
    const bool a_beats = beats(a.value, b.value);
    return (a_beats == beats(b.value, a.value) ? a.index < b.index : a_beats) ? a : b;
  }
};

}  // namespace detail

struct plus {
  template <class T>
  SLUICE_FN constexpr T operator()(const T& a, const T& b) const {
    return static_cast<T>(a + b);
  }
};

/// These need only `<`. They pass NaN on, and of two `located` equals they keep the lower index.
struct minimum : detail::extreme<false> {};
struct maximum : detail::extreme<true> {};

}  // namespace sluice

SLUICE_DETAIL_DEVICE_CALLS_END
