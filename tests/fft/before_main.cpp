// Transforms in a static initialiser, which need the kernels of the static library.
#include <sluice/fft.hpp>

#include "support/scenario.hpp"

namespace sluice::test {
namespace {

// The inverse of a real transform is tidied and scaled.
double there_and_back(double value) {
  const buffer<double> signal(8);
  const buffer<complex<double>> spectrum(5);
  fill(signal, value);
  fft::forward(signal, spectrum);
  fill(signal, 0.0);
  fft::inverse(spectrum, signal);
  return signal.to_vector()[7];
}

const double found_before_main = starts_early() ? there_and_back(1000) : 0;
void print_it() { std::printf("reached %.0f\n", found_before_main); }

}  // namespace
}  // namespace sluice::test

int main(int argc, char** argv) { return sluice::test::run_scenario(argc, argv, {{"run", sluice::test::print_it}}); }
