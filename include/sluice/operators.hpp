// Operators for reductions and scans. Any associative `SLUICE_FN` functor serves as well.
#pragma once

#include <sluice/detail/algorithm/number.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice {

/// A value and where it was found.
template <class T>
struct located {
  /// The element.
  T value;
  /// Its place, counted through all rows.
  index_t index;

  /// Compares both members.
  friend bool operator==(const located&, const located&) = default;
};

namespace detail {

/// Keeps the lesser or the greater. As in NumPy, NaN beats every number, and the first of equals wins. Of
/// plain zeros, as in IEEE 754, the negative is the lesser: the order of a reduction then changes nothing.
template <bool Greater>
struct extreme {
  template <class T>
  SLUICE_FN static constexpr bool beats(const T& a, const T& b) {
    return detail::is_nan(a) || (Greater ? detail::is_less(b, a) : detail::is_less(a, b));
  }

  template <class T>
  SLUICE_FN constexpr T operator()(const T& a, const T& b) const {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    if constexpr (std::same_as<T, float>) {
      if (!__builtin_is_constant_evaluated()) return in_one_instruction(a, b);
    }
#endif
    if constexpr (floating<T> && std::constructible_from<double, widened_type<T>>) {
      const bool is_negative = std::bit_cast<std::int64_t>(static_cast<double>(detail::widened(b))) < 0;
      return beats(b, a) || (detail::is_equal(a, b) && is_negative != Greater) ? b : a;
    } else {
      return beats(b, a) ? b : a;
    }
  }

  template <class T>
  SLUICE_FN constexpr located<T> operator()(const located<T>& a, const located<T>& b) const {
    const bool a_beats = beats(a.value, b.value);
    return (a_beats == beats(b.value, a.value) ? a.index < b.index : a_beats) ? a : b;
  }

#ifdef __CUDA_ARCH__
 private:
  __device__ static float in_one_instruction(float a, float b) {
    if constexpr (Greater) {  // NOLINT(bugprone-branch-clone): the instructions differ
      asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    } else {
      asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    }
    return a;
  }
#endif
};

template <class T>
concept has_plus = requires(const T& value) { value + value; };

}  // namespace detail

/// Adds.
struct plus {
  /// `a + b`, converted to `T`.
  template <class T>
  SLUICE_FN constexpr T operator()(const T& a, [[maybe_unused]] const T& b) const {
    static_assert(detail::has_plus<T>, "sluice: the type of a sum needs an operator +; give an init or out of another");
    if constexpr (detail::has_plus<T>) {
      return static_cast<T>(a + b);
    } else {
      return a;
    }
  }
};

/// Keeps the lesser of two, by `<`. It passes NaN on, takes -0 as less than +0, and of two `located` equals keeps the
/// lower index.
struct minimum : detail::extreme<false> {};
/// Keeps the greater of two, by the same rules as `minimum`.
struct maximum : detail::extreme<true> {};

}  // namespace sluice

SLUICE_DETAIL_DEVICE_CALLS_END
