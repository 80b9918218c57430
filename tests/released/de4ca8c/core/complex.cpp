#include <sluice/complex.hpp>
#include <sluice/sluice.hpp>

#include "parts.hpp"

namespace released {

void check_complex() {
  using number = sluice::complex<double>;
  static_assert(std::is_same_v<number::value_type, double> && sizeof(number) == 16 && alignof(number) == 16);
  number a{.re = 2, .im = 4};
  const number b{1, -1};
  EXPECT(number{} == number{0, 0} && a != b && conj(a) == number{2, -4} && norm(a) == 20 && -a == number{-2, -4});
  EXPECT(a + b == number{3, 3} && a - b == number{1, 5} && a * b == number{6, 2} && a / b == number{-1, 3});
  EXPECT(a + 2.0 == number{4, 4} && a - 2.0 == number{0, 4} && a * 2.0 == number{4, 8} && a / 2.0 == number{1, 2});
  EXPECT(2.0 + b == number{3, -1} && 2.0 - b == number{1, 1} && 2.0 * b == number{2, -2} && 2.0 / b == number{1, 1});
  EXPECT((a += b) == number{3, 3} && (a *= b) == number{6, 0} && (a -= b) == number{5, 1} && (a /= b) == number{2, 3});
  EXPECT((a += 2.0) == number{4, 3} && (a *= 2.0) == number{8, 6} && (a -= 4.0) == number{4, 6} &&
         (a /= 2.0) == number{2, 3});

  const sluice::scalar<sluice::complex<float>> z(sluice::complex<float>{1, 2});
  sluice::for_each(1, [] SLUICE_FN(index_t, sluice::complex<float> & w) { w = w * w + conj(w); }, z);
  EXPECT(z.get().re == -2 && z.get().im == 2);
}

}  // namespace released
