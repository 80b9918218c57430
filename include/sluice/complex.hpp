// Complex numbers that both back ends can use.
#pragma once

#include <cmath>
#include <concepts>
#include <sluice/config.hpp>
#include <type_traits>

namespace sluice {

namespace detail {

/// `std::complex`, `cuda::std::complex` and their like.
template <class C>
concept standard_complex = !std::is_aggregate_v<C> && std::floating_point<typename C::value_type> &&
                           requires(const C& z) { C(z.real(), z.imag()); };

}  // namespace detail

/// A complex number for tasks and transforms.
///
/// It is laid out as `std::complex<T>` is, and aligned as `float2` and `double2` are. Division is the plain formula,
/// which overflows where `norm` of the divisor does.
template <std::floating_point T>
struct alignas(2 * sizeof(T)) complex {
  /// The type of each part.
  using value_type = T;
  /// The real part.
  T re = 0;
  /// The imaginary part.
  T im = 0;

  /// `re`.
  [[nodiscard]] SLUICE_FN constexpr T real() const { return re; }
  /// `im`.
  [[nodiscard]] SLUICE_FN constexpr T imag() const { return im; }

  /// Converts to `std::complex<T>` and `cuda::std::complex<T>`. `to_complex` goes the other way.
  template <detail::standard_complex C>
    requires std::same_as<typename C::value_type, T>
  SLUICE_FN constexpr operator C() const {
    return C(re, im);
  }

  /// The conjugate.
  friend SLUICE_FN constexpr complex conj(complex z) { return {z.re, -z.im}; }
  /// The square of the magnitude.
  friend SLUICE_FN constexpr T norm(complex z) { return z.re * z.re + z.im * z.im; }

  /// @name Arithmetic
  /// @{

  /// With complex and real numbers, as in `std::complex`.
  friend SLUICE_FN constexpr complex operator-(complex z) { return {-z.re, -z.im}; }
  friend SLUICE_FN constexpr complex operator+(complex a, complex b) { return {a.re + b.re, a.im + b.im}; }
  friend SLUICE_FN constexpr complex operator-(complex a, complex b) { return {a.re - b.re, a.im - b.im}; }
  friend SLUICE_FN constexpr complex operator*(complex a, complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend SLUICE_FN constexpr complex operator/(complex a, complex b) { return a * conj(b) / norm(b); }

  friend SLUICE_FN constexpr complex operator+(complex z, T x) { return {z.re + x, z.im}; }
  friend SLUICE_FN constexpr complex operator+(T x, complex z) { return z + x; }
  friend SLUICE_FN constexpr complex operator-(complex z, T x) { return {z.re - x, z.im}; }
  friend SLUICE_FN constexpr complex operator-(T x, complex z) { return -z + x; }
  friend SLUICE_FN constexpr complex operator*(complex z, T x) { return {z.re * x, z.im * x}; }
  friend SLUICE_FN constexpr complex operator*(T x, complex z) { return z * x; }
  friend SLUICE_FN constexpr complex operator/(complex z, T x) { return {z.re / x, z.im / x}; }
  friend SLUICE_FN constexpr complex operator/(T x, complex z) { return x * conj(z) / norm(z); }

  SLUICE_FN constexpr complex& operator+=(complex z) { return *this = *this + z; }
  SLUICE_FN constexpr complex& operator-=(complex z) { return *this = *this - z; }
  SLUICE_FN constexpr complex& operator*=(complex z) { return *this = *this * z; }
  SLUICE_FN constexpr complex& operator/=(complex z) { return *this = *this / z; }
  SLUICE_FN constexpr complex& operator+=(T x) { return *this = *this + x; }
  SLUICE_FN constexpr complex& operator-=(T x) { return *this = *this - x; }
  SLUICE_FN constexpr complex& operator*=(T x) { return *this = *this * x; }
  SLUICE_FN constexpr complex& operator/=(T x) { return *this = *this / x; }

  /// @}
  ///
  /// Whether both parts are equal.
  friend SLUICE_FN constexpr bool operator==(complex a, complex b) { return a.re == b.re && a.im == b.im; }
};

namespace detail {

template <class Z>
concept own_complex = std::same_as<Z, complex<typename Z::value_type>>;

/// The result of a function that loses to any of the program's own, by ending in an empty pack. With a constraint in
/// place of this, nvcc 12.4 would prefer it.
template <bool Applies, class Result, class... None>
using yielding = std::enable_if_t<Applies && sizeof...(None) == 0, Result>;

}  // namespace detail

/// The magnitude, without needless overflow. As with all below, a function of your own that takes the same is
/// preferred.
template <class Z, class... None>
[[nodiscard]] SLUICE_FN detail::yielding<detail::own_complex<Z>, typename Z::value_type, None...> abs(
    const Z& z, None... /*none*/) {
  return std::hypot(z.re, z.im);
}

/// The angle, from -pi to pi.
template <class Z, class... None>
[[nodiscard]] SLUICE_FN detail::yielding<detail::own_complex<Z>, typename Z::value_type, None...> arg(
    const Z& z, None... /*none*/) {
  return std::atan2(z.im, z.re);
}

/// The number with that magnitude and angle.
template <class T, class... None>
[[nodiscard]] SLUICE_FN detail::yielding<std::floating_point<T>, complex<T>, None...> polar(const T& magnitude,
                                                                                            const T& angle = 0,
                                                                                            None... /*none*/) {
  return {magnitude * std::cos(angle), angle == 0 ? angle : magnitude * std::sin(angle)};
}

/// The exponential.
template <class Z, class... None>
[[nodiscard]] SLUICE_FN detail::yielding<detail::own_complex<Z>, Z, None...> exp(const Z& z, None... /*none*/) {
  return sluice::polar(std::exp(z.re), z.im);
}

/// From a `std::complex` or a `cuda::std::complex`.
template <class C, class... None>
[[nodiscard]]
SLUICE_FN constexpr detail::yielding<detail::standard_complex<C>, complex<typename C::value_type>, None...> to_complex(
    const C& z, None... /*none*/) {
  return {z.real(), z.imag()};
}

}  // namespace sluice
