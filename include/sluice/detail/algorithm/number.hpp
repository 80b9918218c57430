// Which types are numbers, and how algorithms compare them. The standard's traits miss CUDA's narrow
// floats, and in strict C++ also `_Float16`, `__float128` and `__int128`.
#pragma once

#include <bit>
#include <concepts>
#include <limits>
#include <sluice/config.hpp>
#include <type_traits>

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's types, without the toolkit's headers
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e5m2;
struct __nv_fp8_e4m3;
struct __nv_fp8_e8m0;
struct __nv_fp6_e3m2;
struct __nv_fp6_e2m3;
struct __nv_fp4_e2m1;
// NOLINTEND(bugprone-reserved-identifier)

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// The bits of a type's least and greatest values, which are infinities if it has them.
template <class Bits>
struct limit_bits {
  Bits lowest;
  Bits highest;
};

constexpr limit_bits<std::uint16_t> limits_of(const __half* /*type*/) { return {0xFC00, 0x7C00}; }
constexpr limit_bits<std::uint16_t> limits_of(const __nv_bfloat16* /*type*/) { return {0xFF80, 0x7F80}; }
constexpr limit_bits<std::uint8_t> limits_of(const __nv_fp8_e5m2* /*type*/) { return {0xFC, 0x7C}; }
constexpr limit_bits<std::uint8_t> limits_of(const __nv_fp8_e4m3* /*type*/) { return {0xFE, 0x7E}; }
constexpr limit_bits<std::uint8_t> limits_of(const __nv_fp8_e8m0* /*type*/) { return {0x00, 0xFE}; }
constexpr limit_bits<std::uint8_t> limits_of(const __nv_fp6_e3m2* /*type*/) { return {0x3F, 0x1F}; }
constexpr limit_bits<std::uint8_t> limits_of(const __nv_fp6_e2m3* /*type*/) { return {0x3F, 0x1F}; }
constexpr limit_bits<std::uint8_t> limits_of(const __nv_fp4_e2m1* /*type*/) { return {0x0F, 0x07}; }

template <class T, class... Listed>
concept one_of = (std::same_as<T, Listed> || ...);

template <class T>
concept cuda_float = one_of<T, __half, __nv_bfloat16, __nv_fp8_e5m2, __nv_fp8_e4m3, __nv_fp8_e8m0, __nv_fp6_e3m2,
                            __nv_fp6_e2m3, __nv_fp4_e2m1>;

/// A type of the compiler's own that can hold a half.
template <class T>
concept builtin_float = std::floating_point<T> || (!std::is_class_v<T> && !std::is_union_v<T> && !std::is_enum_v<T> &&
                                                   !std::integral<T> && static_cast<T>(0.25F) < static_cast<T>(0.5F));

template <class T>
concept floating = cuda_float<T> || builtin_float<T>;

__extension__ using int128 = __int128;
__extension__ using uint128 = unsigned __int128;

template <class T>
concept any_integer = std::integral<T> || one_of<T, int128, uint128>;

template <class T>
concept number = any_integer<T> || floating<T>;

/// Floats of under 32 bits are worked on as `float`, which holds them all, and has every operator.
template <class T>
concept narrow_float = floating<T> && sizeof(T) < sizeof(float) && std::constructible_from<float, T>;

template <class T>
using widened_type = std::conditional_t<narrow_float<T>, float, T>;

template <class T>
SLUICE_FN constexpr decltype(auto) widened(const T& value) {
  if constexpr (narrow_float<T>) {
    return static_cast<float>(value);
  } else {
    return value;
  }
}

template <class T>
concept has_less = requires(const widened_type<T>& value) { value < value; };
template <class T>
concept has_equal = requires(const widened_type<T>& value) { value == value; };

template <class T>
SLUICE_FN constexpr bool is_less([[maybe_unused]] const T& a, [[maybe_unused]] const T& b) {
  static_assert(has_less<T>, "sluice: the elements need an operator <, or the call a function that compares them");
  if constexpr (has_less<T>) {
    return static_cast<bool>(detail::widened(a) < detail::widened(b));
  } else {
    return false;
  }
}

template <class T>
SLUICE_FN constexpr bool is_equal([[maybe_unused]] const T& a, [[maybe_unused]] const T& b) {
  static_assert(has_equal<T>, "sluice: the elements or keys need an operator ==");
  if constexpr (has_equal<T>) {
    return static_cast<bool>(detail::widened(a) == detail::widened(b));
  } else {
    return false;
  }
}

/// Other libraries' floating types say through `std::numeric_limits` that they have NaN.
template <class T>
concept may_be_nan = floating<T> || (std::numeric_limits<T>::has_quiet_NaN && has_equal<T>);

template <class T>
SLUICE_FN constexpr bool is_nan([[maybe_unused]] const T& value) {
  if constexpr (may_be_nan<T>) {
    return !detail::is_equal(value, value);
  } else {
    return false;
  }
}

/// The greatest or the least value of a type: an infinity if it has one, and `T{}` if it has no limits.
template <class T>
constexpr T limit_of([[maybe_unused]] bool is_greatest) {
  using limits = std::numeric_limits<T>;
  if constexpr (cuda_float<T>) {
    constexpr auto bits = detail::limits_of(static_cast<const T*>(nullptr));
    return std::bit_cast<T>(is_greatest ? bits.highest : bits.lowest);
  } else if constexpr (builtin_float<T>) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    return static_cast<T>(is_greatest ? infinity : -infinity);
  } else if constexpr (!limits::is_specialized) {
    return T{};
  } else if constexpr (limits::has_infinity) {
    return is_greatest ? limits::infinity() : -limits::infinity();
  } else {
    return is_greatest ? limits::max() : limits::lowest();
  }
}

}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
