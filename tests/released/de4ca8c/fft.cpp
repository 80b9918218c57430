// Transforms, on the device that SLUICE_DEVICE names.
#include <cmath>
#include <complex>
#include <sluice/fft.hpp>

#include "expect.hpp"

namespace released {
namespace {

namespace fft = sluice::fft;
using doubles = std::vector<double>;

template <class Real, class Data>
bool holds(const Data& data, const doubles& expected) {
  const std::vector<Real> found = data.template as<Real>().to_vector();
  bool agree = found.size() == expected.size();
  for (std::size_t i = 0; agree && i < found.size(); ++i) agree = near(found[i], expected[i]);
  return agree;
}

template <class Real, class Complex>
void real_and_complex() {
  const sluice::buffer<Real> signal(std::vector<Real>{1, 2, 3, 4});
  const sluice::buffer<Complex> half(3);
  const sluice::buffer<Real> back(4);
  const sluice::token planned = fft::plan_forward(signal, half);
  planned.wait();
  fft::plan_inverse(half, back).wait();
  fft::forward(signal, half);
  fft::inverse(half, back);
  EXPECT(holds<Real>(half, {10, 0, -2, 2, -2, 0}) && holds<Real>(back, {1, 2, 3, 4}));

  const sluice::buffer<Complex> pair = signal.template as<Complex>();
  fft::forward(pair, pair);
  EXPECT(holds<Real>(pair, {4, 6, -2, -2}));
  fft::inverse(pair, pair);
  EXPECT(holds<Real>(pair, {1, 2, 3, 4}));
}

void scales(fft::scaling scale, double first_bin) {
  const sluice::buffer<double> ones(doubles(4, 1));
  const sluice::buffer<sluice::complex<double>> half(3);
  const sluice::buffer<double> back(4);
  fft::forward(ones, half, {.scale = scale});
  fft::inverse(half, back, {.scale = scale});
  EXPECT(holds<double>(half, {first_bin, 0, 0, 0, 0, 0}) && holds<double>(back, {1, 1, 1, 1}));
}

void ranks_and_batches() {
  const sluice::runtime rt({.fft_plans = 2});
  const sluice::buffer<double> x(rt, doubles{1, 2, 3, 4, 5, 6, 7, 8});
  const sluice::buffer<sluice::complex<double>> z(rt, 8);
  const fft::options each_row{.batch = 4, .scale = fft::scaling::backward};
  fft::plan_forward(x, z, each_row).wait();
  fft::plan_inverse(z, x, each_row).wait();
  fft::forward(x, z, each_row);
  EXPECT(holds<double>(z, {3, 0, -1, 0, 7, 0, -1, 0, 11, 0, -1, 0, 15, 0, -1, 0}));
  fft::forward(x.reshape(4, 2), z.reshape(4, 2));
  EXPECT(holds<double>(z, {36, 0, -4, 0, -8, 8, 0, 0, -8, 0, 0, 0, -8, -8, 0, 0}));
  fft::forward(x.reshape(2, 2, 2), z.reshape(2, 2, 2));
  EXPECT(holds<double>(z, {36, 0, -4, 0, -8, 0, 0, 0, -16, 0, 0, 0, 0, 0, 0, 0}));
}

struct plain_pair {
  float x;
  float y;
};

}  // namespace
}  // namespace released

int main() {
  using namespace released;
  if (lacks_gpu()) return skipped;
  real_and_complex<float, sluice::complex<float>>();
  real_and_complex<double, std::complex<double>>();
  real_and_complex<float, plain_pair>();
#ifdef __CUDACC__
  real_and_complex<float, float2>();
  real_and_complex<double, double2>();
#endif
  scales(fft::scaling::backward, 4);
  scales(fft::scaling::ortho, 2);
  scales(fft::scaling::forward, 1);
  ranks_and_batches();
}
