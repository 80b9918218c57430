// What transforms compute, for every kind, layout and scaling.
#include <algorithm>
#include <sluice/loop/repeat_until.hpp>

#include "fft/reference.hpp"

namespace sluice::test {
namespace {

using lengths = std::vector<index_t>;

template <int Rank, class T>
buffer<T, Rank> shaped(const buffer<T>& flat, lengths extents, index_t batch) {
  extents[0] *= batch;
  if constexpr (Rank == 1) return flat;
  if constexpr (Rank == 2) return flat.reshape(extents[0], extents[1]);
  if constexpr (Rank == 3) return flat.reshape(extents[0], extents[1], extents[2]);
}

template <class Number, std::floating_point T, int Rank>
void check_round_trip(const runtime& rt, const lengths& extents, index_t batch, fft::scaling scale) {
  constexpr bool is_real = std::same_as<Number, T>;
  SCOPED_TRACE(testing::Message() << (is_real ? "real " : "complex ") << sizeof(T) << "-byte, " << batch << " of "
                                  << testing::PrintToString(extents));
  index_t points = 1;
  for (const index_t each : extents) points *= each;
  lengths halved = extents;
  if (is_real) halved.back() = extents.back() / 2 + 1;
  const std::vector<Number> signal = noise<Number>(batch * points);
  const buffer<Number> x(rt, signal);
  const buffer<Number> back(rt, x.size());
  const buffer<complex<T>> spectrum(rt, x.size() / extents.back() * halved.back());
  const fft::options choices{.batch = batch, .scale = scale};
  fft::forward(buffer<const Number, Rank>(shaped<Rank>(x, extents, batch)), shaped<Rank>(spectrum, halved, batch),
               choices);
  fft::inverse(shaped<Rank>(spectrum, halved, batch), shaped<Rank>(back, extents, batch), choices);

  std::vector<exact> expected = direct_dft(widen(signal), extents);
  if (is_real) expected = half_spectrum(expected, extents.back());
  const auto n = static_cast<long double>(points);
  const long double factor =
      scale == fft::scaling::backward ? 1 : (scale == fft::scaling::ortho ? 1 / std::sqrt(n) : 1 / n);
  EXPECT_LT(relative_error(spectrum.to_vector(), expected, factor), tolerance<T>);
  EXPECT_LT(relative_error(back.to_vector(), widen(signal)), tolerance<T>);
  EXPECT_TRUE(x.to_vector() == signal);
}

template <int Rank>
void check_all_kinds(const runtime& rt, std::initializer_list<lengths> cases) {
  int turn = 0;
  for (const lengths& extents : cases) {
    for (const index_t batch : {1, 3}) {
      const auto scale = static_cast<fft::scaling>(turn++ % 3);
      check_round_trip<float, float, Rank>(rt, extents, batch, scale);
      check_round_trip<double, double, Rank>(rt, extents, batch, scale);
      check_round_trip<complex<float>, float, Rank>(rt, extents, batch, scale);
      check_round_trip<complex<double>, double, Rank>(rt, extents, batch, scale);
    }
  }
}

FFT_TEST(fft, matches_a_direct_transform) {
  check_all_kinds<1>(rt, {{1}, {2}, {7}, {64}, {127}, {360}});
  check_all_kinds<2>(rt, {{1, 9}, {6, 1}, {8, 16}, {5, 13}});
  check_all_kinds<3>(rt, {{4, 4, 4}, {3, 1, 5}, {2, 7, 6}});
}

FFT_TEST(fft, takes_any_slice_in_place_or_overlapping) {
  constexpr index_t n = 50;
  const std::vector<float> signal = noise<float>(n);
  const std::vector<exact> half = half_spectrum(direct_dft(widen(signal), {n}), n);
  const std::vector<complex<float>> pairs = noise<complex<float>>(n);
  for (const index_t offset : {0, 1, 2, 3}) {
    SCOPED_TRACE(offset);
    const buffer<float> room(rt, 4 * n);
    const buffer<float> x = room.slice(offset, n);
    const auto spectrum = room.slice(0, n + 2).as<complex<float>>();
    copy(buffer<float>(rt, signal), x);
    fft::forward(x, spectrum);
    EXPECT_LT(relative_error(spectrum.to_vector(), half), tolerance<float>);
    fft::inverse(spectrum, x);
    EXPECT_LT(relative_error(x.to_vector(), widen(signal)), tolerance<float>);

    // std::complex needs only the alignment of its parts.
    const auto in = room.slice(offset, 2 * n).as<std::complex<float>>();
    const auto out = room.slice(offset * offset, 2 * n).as<std::complex<float>>();
    copy(buffer<complex<float>>(rt, pairs).as<std::complex<float>>(), in);
    fft::forward(in, out);
    EXPECT_LT(relative_error(out.clone().as<complex<float>>().to_vector(), direct_dft(widen(pairs), {n})),
              tolerance<float>);
  }
}

FFT_TEST(fft, takes_borrows_and_structs_like_float2) {
  struct pair {
    double x, y;
  };
  const std::vector<double> impulse{1, 0, 0, 0};
  std::vector<pair> spectrum(3);
  const auto in = borrow(rt, impulse);
  const auto out = borrow(rt, spectrum);
  fft::forward(in, out);
  out.wait();
  for (const pair& each : spectrum) EXPECT_EQ(std::complex(each.x, each.y), 1.0);
}

FFT_TEST(fft, keeps_the_spectrum_of_an_inverse_real_transform) {
  for (const index_t n : {256, 255, 1009}) {
    const std::vector<float> signal = noise<float>(n);
    const buffer<complex<float>> spectrum(rt, n / 2 + 1);
    fft::forward(buffer<float>(rt, signal), spectrum);
    const auto bits = spectrum.to_vector();
    const std::array results{buffer<float>(rt, n), buffer<float>(rt, n)};
    for (const buffer<float>& each : results) fft::inverse(spectrum, each);
    for (const buffer<float>& each : results)
      EXPECT_LT(relative_error(each.to_vector(), widen(signal)), tolerance<float>);
    EXPECT_TRUE(spectrum.to_vector() == bits);
  }
}

/// NumPy's unscaled `irfftn`: the real part of the inverse, where a column with no mirror image in the half counts
/// twice.
std::vector<exact> inverse_of_half(const std::vector<exact>& half, const lengths& extents) {
  const auto n = static_cast<std::size_t>(extents.back());
  const std::size_t width = n / 2 + 1;
  std::vector<exact> whole(half.size() / width * n);
  for (std::size_t at = 0; at < half.size(); ++at) {
    const std::size_t k = at % width;
    whole[at / width * n + k] = std::conj(half[at]) * (k == 0 || 2 * k == n ? 1.0L : 2.0L);
  }
  whole = direct_dft(whole, extents);
  for (exact& each : whole) each = each.real();
  return whole;
}

template <std::floating_point T, int Rank>
void check_any_spectrum(const runtime& rt, const lengths& extents, index_t batch) {
  SCOPED_TRACE(testing::Message() << sizeof(T) << "-byte, " << batch << " of " << testing::PrintToString(extents));
  lengths halved = extents;
  halved.back() = extents.back() / 2 + 1;
  index_t count = batch;
  for (const index_t each : halved) count *= each;
  const std::vector<complex<T>> numbers = noise<complex<T>>(count);
  const buffer<complex<T>> spectrum(rt, numbers);
  const buffer<T> x(rt, count / halved.back() * extents.back());
  const auto transform = [&] {
    fft::inverse(shaped<Rank>(spectrum, halved, batch), shaped<Rank>(x, extents, batch),
                 {.batch = batch, .scale = fft::scaling::forward});
  };
  const std::vector<exact> expected = inverse_of_half(widen(numbers), extents);
  transform();
  EXPECT_LT(relative_error(x.to_vector(), expected), tolerance<T>);
  fill(x, T{0});
  repeat_until(scalar<bool>(rt), 3, transform);
  EXPECT_LT(relative_error(x.to_vector(), expected), tolerance<T>);
  EXPECT_TRUE(spectrum.to_vector() == numbers);
}

template <int Rank>
void check_any_spectra(const runtime& rt, std::initializer_list<lengths> cases) {
  for (const lengths& extents : cases) {
    check_any_spectrum<float, Rank>(rt, extents, 3);
    check_any_spectrum<double, Rank>(rt, extents, 1);
  }
}

FFT_TEST(fft, inverts_any_half_spectrum_as_numpy_does) {
  check_any_spectra<1>(rt, {{1}, {2}, {7}, {64}, {127}, {360}});
  check_any_spectra<2>(rt, {{1, 8}, {6, 1}, {6, 2}, {8, 16}, {5, 13}, {3, 256}});
  check_any_spectra<3>(rt, {{4, 4, 4}, {3, 1, 6}, {2, 7, 5}, {5, 6, 32}});
}

FFT_TEST(fft, drops_stray_imaginary_parts_of_any_size) {
  constexpr index_t calls = 150;  // Enough neighbouring slices for calls to be merged
  for (const index_t n : {256, 1009, 8192, 10'000}) {
    const index_t width = n / 2 + 1;
    std::vector<complex<float>> numbers(static_cast<std::size_t>(calls * width));
    for (index_t k = 0; k < calls; ++k) {
      const float stray = k % 3 == 0 ? 100 : (k % 3 == 1 ? INFINITY : NAN);
      numbers.begin()[k * width] = {1, stray};
      if (n % 2 == 0) numbers.begin()[k * width + n / 2] = {0, -stray};
    }
    const buffer<complex<float>> spectra(rt, numbers);
    const buffer<float> x(rt, calls * n);
    for (int round = 0; round < 2; ++round) {
      for (index_t k = 0; k < calls; ++k)
        fft::inverse(spectra.slice(k * width, width), x.slice(k * n, n), {.scale = fft::scaling::forward});
      EXPECT_TRUE(std::ranges::all_of(x.to_vector(), [](float each) { return std::abs(each - 1) < 1e-5; })) << n;
    }
    EXPECT_TRUE(std::ranges::equal(spectra.as<std::byte>().to_vector(), std::as_bytes(std::span(numbers))));
  }
}

FFT_TEST(fft, names_sizes_that_do_not_fit) {
  const buffer<float> x(rt, 100);
  const buffer<complex<float>> z(rt, 100);
  EXPECT_TRUE(throws([&] { fft::forward(x, z); }, {"fft::forward at", __FILE__, "100 real", "of 51", "has 100"}));
  EXPECT_TRUE(throws([&] { fft::inverse(z.slice(0, 51), x, {.batch = 2}); }, {"batch of 2", "of 52", "has 51"}));
  EXPECT_TRUE(throws([&] { fft::forward(z, z, {.batch = 3}); }, {"100", "batch of 3"}));
  EXPECT_TRUE(throws([&] { fft::forward(z, z, {.batch = 0}); }, {"batch of 0"}));
  EXPECT_TRUE(throws([&] { fft::forward(z.reshape(4, 25), z.reshape(25, 4)); }, {"4 x 25", "25 x 4"}));
  fft::forward(x.slice(0, 0), z.slice(0, 0));
  fft::forward(z.slice(0, 0), z.slice(0, 0), {.batch = 0});
}

TEST(complex, does_arithmetic) {
  constexpr complex<double> a{1, 2};
  constexpr complex<double> b{3, -4};
  static_assert(a * b == complex<double>{11, 2} && a * b / b == a && a + b - a == b && norm(b) == 25);
  static_assert(2.0 * conj(a) - 1.0 == complex<double>{1, -4} && 25.0 / b == conj(b) &&
                1.0 - a == complex<double>{0, -2});
  complex<double> z = a;
  ((z *= b) += 1.0) /= 2.0;
  EXPECT_TRUE((z == complex<double>{6, 1}));
}

}  // namespace
}  // namespace sluice::test
