// A transform is a task like any other, with no plan to manage. It uses cuFFT on a GPU, and FFTW on the CPU.
// Link sluice::fft.
#include <cmath>
#include <cstdio>
#include <numbers>
#include <sluice/fft.hpp>
#include <sluice/sluice.hpp>
#include <vector>

using sluice::index_t, sluice::view;
using bin = sluice::complex<double>;

int main() {
  constexpr index_t length = 1000;
  const sluice::buffer<double> signal(length, sluice::no_init);
  const sluice::buffer<bin> spectrum(length / 2 + 1, sluice::no_init);  // The other half mirrors this one

  const auto two_tones = [] SLUICE_FN(index_t i, view<double> samples) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / length;
    samples[i] = 2 * std::cos(5 * angle) + std::cos(200 * angle);
  };
  sluice::for_each(length, two_tones, signal);
  std::printf("the peak of both tones is %.3f\n", signal.to_vector().front());

  // A low-pass filter. The elements' types pick real-to-complex and back, and the inverse divides by the length.
  const auto clear = [] SLUICE_FN(index_t k, view<bin> bins) { bins[k] = {0, 0}; };
  sluice::fft::forward(signal, spectrum);
  sluice::for_each(sluice::range(100, spectrum.size()), clear, spectrum);
  sluice::fft::inverse(spectrum, signal);
  std::printf("the peak of the low tone is %.3f\n", signal.to_vector().front());
  return 0;
}
