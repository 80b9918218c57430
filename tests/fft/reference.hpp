// A long-double DFT, and what the FFT tests share.
#pragma once

#include <complex>
#include <numbers>
#include <random>
#include <sluice/fft.hpp>

#include "support/gate.hpp"

/// On the CPU these tests need FFTW.
#define FFT_TEST(suite, name)                                                             \
  void suite##_##name##_body(target on, const runtime& rt);                               \
  BACKEND_TEST(suite, name) {                                                             \
    if (on != target::cuda && SLUICE_HAS_FFTW == 0) GTEST_SKIP() << "built without FFTW"; \
    suite##_##name##_body(on, rt);                                                        \
  }                                                                                       \
  void suite##_##name##_body([[maybe_unused]] target on, [[maybe_unused]] const runtime& rt)

namespace sluice::test {

using exact = std::complex<long double>;

template <std::floating_point T>
exact widen(T x) {
  return x;
}
template <std::floating_point T>
exact widen(complex<T> z) {
  return {z.re, z.im};
}

template <class Number>
std::vector<exact> widen(const std::vector<Number>& numbers) {
  std::vector<exact> wide;
  wide.reserve(numbers.size());
  for (const Number& each : numbers) wide.push_back(widen(each));
  return wide;
}

template <class Number>
std::vector<Number> noise(index_t count, unsigned seed = 1) {
  std::minstd_rand random(seed);
  std::uniform_real_distribution<float> between(-1, 1);
  std::vector<Number> numbers(static_cast<std::size_t>(count));
  for (Number& each : numbers) {
    if constexpr (std::floating_point<Number>) {
      each = between(random);
    } else {
      each = {between(random), between(random)};
    }
  }
  return numbers;
}

/// The unscaled forward transform of each block of these lengths, one dimension after another.
inline std::vector<exact> direct_dft(std::vector<exact> data, const std::vector<index_t>& lengths) {
  std::size_t stride = 1;
  for (std::size_t d = lengths.size(); d-- > 0; stride *= static_cast<std::size_t>(lengths[d])) {
    const auto n = static_cast<std::size_t>(lengths[d]);
    std::vector<exact> roots(n);
    for (std::size_t k = 0; k < n; ++k) {
      roots[k] = std::polar(
          1.0L, -2 * std::numbers::pi_v<long double> * static_cast<long double>(k) / static_cast<long double>(n));
    }
    std::vector<exact> next(data.size());
    for (std::size_t at = 0; at < data.size(); ++at) {
      const std::size_t k = at / stride % n;
      long double re = 0;
      long double im = 0;
      for (std::size_t j = 0; j < n; ++j) {
        const exact& x = data[at - k * stride + j * stride];
        const exact& w = roots[j * k % n];
        re += x.real() * w.real() - x.imag() * w.imag();
        im += x.real() * w.imag() + x.imag() * w.real();
      }
      next[at] = {re, im};
    }
    data = std::move(next);
  }
  return data;
}

/// The first n / 2 + 1 of each row of n.
inline std::vector<exact> half_spectrum(const std::vector<exact>& whole, index_t n) {
  std::vector<exact> half;
  for (index_t at = 0; at < std::ssize(whole); ++at) {
    if (at % n <= n / 2) half.push_back(whole[static_cast<std::size_t>(at)]);
  }
  return half;
}

/// The root mean square of `got - factor * expected`, over that of the latter. NaN if the sizes differ.
template <class Number>
double relative_error(const std::vector<Number>& got, const std::vector<exact>& expected, long double factor = 1) {
  if (got.size() != expected.size()) return NAN;
  long double wrong = 0;
  long double all = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    wrong += std::norm(widen(got[i]) - factor * expected[i]);
    all += std::norm(factor * expected[i]);
  }
  return static_cast<double>(std::sqrt(wrong / all));
}

template <std::floating_point T>
inline constexpr double tolerance = 12 * std::numeric_limits<T>::epsilon();

}  // namespace sluice::test
