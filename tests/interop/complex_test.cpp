#include <complex>
#include <sluice/complex.hpp>

#include "support/harness.hpp"

namespace {

// As programs wrote them before Sluice had its own.
namespace with_a_function {
inline float abs(sluice::complex<float> /*z*/) { return -1; }
inline float answer() { return abs(sluice::complex<float>{3, 4}); }
}  // namespace with_a_function

namespace with_a_template {
template <class T>
T abs(const sluice::complex<T>& /*z*/) {
  return -2;
}
inline float answer() { return abs(sluice::complex<float>{3, 4}); }
}  // namespace with_a_template

namespace with_any_type {
template <class Z>
float abs(Z /*z*/) {
  return -3;
}
inline float answer() { return abs(sluice::complex<float>{3, 4}); }
}  // namespace with_any_type

}  // namespace

namespace sluice::test {
namespace {

static_assert(std::is_aggregate_v<complex<float>> && sizeof(complex<float>) == 8);
static_assert(complex<double>{.re = 1, .im = 2}.real() == 1 && complex<double>{1, 2}.imag() == 2);
static_assert(!std::is_convertible_v<complex<double>, std::complex<float>>);

TEST(complex, leaves_a_name_to_the_programs_own_function) {
  EXPECT_EQ(with_a_function::answer(), -1);
  EXPECT_EQ(with_a_template::answer(), -2);
  EXPECT_EQ(with_any_type::answer(), -3);
  using sluice::polar;
  using std::polar;
  static_assert(std::same_as<decltype(polar(1.0, 2.0)), std::complex<double>>);
}

TEST(complex, converts_both_ways) {
  const complex<double> z{1, -2};
  std::complex<double> standard = z;
  EXPECT_EQ(standard, std::complex<double>(z));
  EXPECT_EQ(standard, std::complex<double>(1, -2));
  standard = conj(z);
  EXPECT_TRUE(to_complex(standard) == conj(z));
}

BACKEND_TEST(complex, functions_agree_with_the_standard) {
  const std::vector<complex<double>> given{{3, 4}, {-1, 0}, {0, -2}, {0, 0}, {-0.5, 7}, {-3e200, 0}};
  const buffer<complex<double>> x(rt, given);
  const buffer<complex<double>, 2> y(rt, {x.size(), 3});
  for_each(
      x.size(),
      [] SLUICE_FN(index_t i, const complex<double>* z, view<complex<double>, 2> out) {
        out(i, 0) = {abs(z[i]), arg(z[i])};
        out(i, 1) = exp(z[i]);
        out(i, 2) = polar(2.0, z[i].imag());
      },
      x, y);
  const std::vector<complex<double>> found = y.to_vector();
  for (std::size_t i = 0; i < given.size(); ++i) {
    const std::complex<double> z = given[i];
    const std::array<std::complex<double>, 3> wanted{
        {{std::abs(z), std::arg(z)}, std::exp(z), std::polar(2.0, z.imag())}};
    for (std::size_t k = 0; k < wanted.size(); ++k) {
      EXPECT_NEAR(found[3 * i + k].re, wanted[k].real(), 1e-14 * std::abs(wanted[k].real())) << i << " " << k;
      EXPECT_NEAR(found[3 * i + k].im, wanted[k].imag(), 1e-14 * std::abs(wanted[k].imag())) << i << " " << k;
    }
  }
}

}  // namespace
}  // namespace sluice::test
