#include "filter/design.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace filter {
namespace {

/// Of each edge, in dB. The ripples of the two edges and their mirror images add up.
constexpr double attenuation = 75;
constexpr index_t most_taps = index_t{1} << 22;

/// The ideal low-pass filter's tap `n` from the middle, for a cutoff from 0 to 1 of the Nyquist frequency.
double low_pass(double cutoff, double n) {
  return n == 0 ? cutoff : std::sin(std::numbers::pi * cutoff * n) / (std::numbers::pi * n);
}

double default_transition(band stopped, double nyquist) {
  double room = stopped.high - stopped.low;
  if (stopped.low > 0) room = std::min(room, stopped.low);
  if (stopped.high < nyquist) room = std::min(room, nyquist - stopped.high);
  return room / 2;
}

}  // namespace

band_stop design(const channel& samples, band stopped, std::optional<double> transition) {
  const double nyquist = samples.rate / 2;
  const auto [low, high] = stopped;
  const auto fail = [&](const auto&... cause) {
    refuse(samples.name, ": the band from ", stopped.low, " to ", stopped.high, " Hz ", cause...);
  };
  if (const bool rises = low >= 0 && low < high; !rises) fail("must rise from 0 or more");
  if (high > nyquist) fail("goes beyond the Nyquist frequency, ", nyquist, " Hz");
  if (low == 0 && high == nyquist) fail("leaves nothing");

  const double width = transition.value_or(default_transition(stopped, nyquist));
  const double reach = std::ceil((attenuation - 7.95) / (2.285 * std::numbers::pi * width / nyquist) / 2);
  if (2 * reach >= most_taps) fail("needs over ", most_taps, " taps; pass a --transition above ", width, " Hz");

  const double lower = std::max(0.0, (low - width / 2) / nyquist);
  const double upper = std::min(1.0, (high + width / 2) / nyquist);
  if (lower == 0 && upper == 1) fail("leaves nothing beyond transitions of ", width, " Hz");
  const double beta = 0.1102 * (attenuation - 8.7);
  const double middle_weight = std::cyl_bessel_i(0.0, beta);
  const auto half = static_cast<std::size_t>(reach);
  std::vector<double> taps(2 * half + 1);
  for (std::size_t i = 0; i <= half; ++i) {
    const auto n = static_cast<double>(i);
    const double window = std::cyl_bessel_i(0.0, beta * std::sqrt(1 - n * n / (reach * reach))) / middle_weight;
    taps[half - i] = taps[half + i] = window * (low_pass(lower, n) - low_pass(upper, n));
  }
  taps[half] += 1;
  return {.stopped = stopped, .transition = width, .taps = std::move(taps)};
}

}  // namespace filter
