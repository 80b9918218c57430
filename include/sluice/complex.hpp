// Complex numbers that both back ends can use.
#pragma once

#include <concepts>
#include <sluice/config.hpp>
#include <type_traits>

namespace sluice {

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

}  // namespace sluice
