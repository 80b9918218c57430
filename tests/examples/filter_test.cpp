#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <random>

#include "filter/input.hpp"
#include "filter/passes.hpp"
#include "public_data.hpp"

namespace filter {
namespace {

using waveform = std::vector<double>;

constexpr double test_rate = 1000;

/// Gives its samples in short runs of an odd length.
recording held(const waveform& values) {
  const auto open = [values] {
    return [rest = std::span(values)](std::span<double> into) mutable {
      const std::size_t count = std::min({into.size(), rest.size(), std::size_t{777}});
      std::copy_n(rest.begin(), count, into.begin());
      rest = rest.subspan(count);
      return static_cast<index_t>(count);
    };
  };
  return survey({.name = "held", .rate = test_rate, .open = open, .rewrite = {}});
}

waveform white_noise(std::size_t length, double offset = 0) {
  std::mt19937 engine(7);
  waveform values(length);
  for (double& each : values) each = std::uniform_real_distribution<double>(offset - 1, offset + 1)(engine);
  return values;
}

void add_tone(waveform& to, double frequency, double height) {
  for (std::size_t i = 0; i < to.size(); ++i) {
    to[i] += height * std::sin(2 * std::numbers::pi * frequency / test_rate * static_cast<double>(i));
  }
}

double magnitude_at(std::span<const double> values, double cycles_per_sample) {
  std::complex<double> sum;
  for (std::size_t i = 0; i < values.size(); ++i) {
    sum += values[i] * std::polar(1.0, -2 * std::numbers::pi * cycles_per_sample * static_cast<double>(i));
  }
  return std::abs(sum);
}

waveform convolved_directly(const waveform& values, const waveform& taps) {
  waveform result;
  for (index_t i = 0; i < std::ssize(values); ++i) {
    index_t k = i + std::ssize(taps) / 2;
    double sum = 0;
    for (const double tap : taps) {
      sum += tap * values[static_cast<std::size_t>(std::clamp<index_t>(k--, 0, std::ssize(values) - 1))];
    }
    result.push_back(sum);
  }
  return result;
}

double largest_gap(const waveform& first, const waveform& second) {
  if (first.size() != second.size()) return HUGE_VAL;
  const auto wider = [](double a, double b) { return std::isnan(a) || a > b ? a : b; };
  return std::inner_product(first.begin(), first.end(), second.begin(), 0.0, wider,
                            [](double a, double b) { return std::abs(a - b); });
}

/// The parameter is the device.
template <class Base>
class on_a_device : public Base, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda" && sluice::device::cuda_count() == 0) GTEST_SKIP() << "needs a GPU";
    if (GetParam() == "cpu" && HAS_FFTW == 0) GTEST_SKIP() << "needs FFTW";
    Base::SetUp();
  }

  static sluice::runtime start() {
    return sluice::runtime({.device = GetParam() == "cuda" ? sluice::device::cuda() : sluice::device::cpu});
  }
};

pass_options in_chunks_of(index_t samples) { return {.chunk_samples = samples, .progress = {}}; }

waveform filtered(const sluice::runtime& rt, const recording& from, const waveform& taps, index_t chunk = 0) {
  waveform result;
  const auto keep = [&](std::span<const double> run) { result.insert(result.end(), run.begin(), run.end()); };
  apply_taps(rt, from, taps, keep, in_chunks_of(chunk));
  return result;
}

using filtering = on_a_device<testing::Test>;
using filtering_ecg = on_a_device<public_data>;

TEST_P(filtering, shows_no_seams_against_one_direct_convolution) {
  const sluice::runtime rt = start();
  const waveform taps = white_noise(301);
  const waveform values = white_noise(5003, 10);
  const waveform expected = convolved_directly(values, taps);
  // Shorter than the overlap; around a block's 1748 outputs; several blocks; and all at once.
  for (const index_t chunk : {100, 1747, 1748, 1749, 4000, 0}) {
    EXPECT_LT(largest_gap(filtered(rt, held(values), taps, chunk), expected), 1e-10) << chunk;
  }
  const waveform brief = white_noise(256, 10);
  EXPECT_LT(largest_gap(filtered(rt, held(brief), taps), convolved_directly(brief, taps)), 1e-10);
}

TEST_P(filtering, measures_the_spectrum_of_what_it_writes) {
  const sluice::runtime rt = start();
  const waveform taps = white_noise(301);
  const waveform values = white_noise(5003);
  const spectrum expected = measure(rt, held(convolved_directly(values, taps)));
  for (const index_t chunk : {1, 1500, 0}) {
    EXPECT_LT(largest_gap(measure(rt, held(values), taps, in_chunks_of(chunk)).density, expected.density), 1e-10);
  }
}

TEST_P(filtering, gives_a_tone_its_power) {
  waveform values(5003);
  add_tone(values, 123.4, 3);
  const spectrum found = measure(start(), held(values));
  EXPECT_NEAR(std::reduce(found.density.begin(), found.density.end()) * found.spacing, 4.5, 1e-6);
}

TEST_P(filtering, finds_the_tone_that_stands_out_most_and_none_in_noise) {
  const sluice::runtime rt = start();
  EXPECT_FALSE(find_peak(measure(rt, held(waveform(20000, 5.0)))));
  // Summed noise is far stronger at low frequencies, so the louder tone stands out less.
  waveform values = white_noise(20000);
  std::partial_sum(values.begin(), values.end(), values.begin());
  EXPECT_FALSE(find_peak(measure(rt, held(values))));
  add_tone(values, 31, 2);
  add_tone(values, 317.3, 0.8);
  const peak found = find_peak(measure(rt, held(values))).value_or(peak{});
  EXPECT_NEAR(found.frequency, 317.3, 0.05);
  EXPECT_LT(found.extent.low, 317.3);
  EXPECT_GT(found.extent.high, 317.3);
  EXPECT_LT(found.extent.high - found.extent.low, 6);
}

TEST_P(filtering, stops_if_the_recording_changes_length) {
  const sluice::runtime rt = start();
  for (const index_t change : {-1, 1}) {
    recording given = held(white_noise(300));
    given.extent.length += change;
    EXPECT_THROW(filtered(rt, given, {1}), std::runtime_error);
  }
}

TEST_P(filtering_ecg, finds_the_hum_and_cuts_it_by_40_db) {
  const sluice::runtime rt = start();
  input file;
  file.path = path_of("ecg_mitbih208_360hz.txt");
  file.rate = 360;
  const recording given = survey(open_channel(file));
  const peak hum = find_peak(measure(rt, given)).value_or(peak{});
  constexpr std::size_t span = 65536;
  constexpr double hum_cycles = 10920.0 / span;
  ASSERT_NEAR(hum.frequency, 360 * hum_cycles, 0.05);

  const waveform before = read("ecg_mitbih208_360hz.txt").columns.front().values;
  const waveform after = filtered(rt, given, design(given.samples, hum.extent).taps, 30000);
  ASSERT_EQ(after.size(), before.size());
  const auto millivolts_at = [](const waveform& values, double cycles) {
    return magnitude_at(std::span(values).first(span), cycles) / 200;
  };
  EXPECT_NEAR(millivolts_at(before, hum_cycles), 349.3204, 1e-3);
  EXPECT_LT(millivolts_at(after, hum_cycles), 349.3204 / 100);
  // The heartbeats stay, and stay in place: no sample moves by 0.1 mV.
  EXPECT_LT(largest_gap(before, after) / 200, 0.1);
}

INSTANTIATE_TEST_SUITE_P(filter, filtering, testing::Values("cpu", "cuda"),
                         [](const auto& each) { return each.param; });
INSTANTIATE_TEST_SUITE_P(filter, filtering_ecg, testing::Values("cpu", "cuda"),
                         [](const auto& each) { return each.param; });

TEST(filter, designs_a_gain_of_0_in_the_band_and_1_beyond_it) {
  const channel samples = held(waveform(256)).samples;
  for (const band stopped : {band{100, 140}, band{0, 60}, band{400, 500}, band{30, 480}}) {
    const band_stop made = design(samples, stopped);
    EXPECT_TRUE(std::ranges::equal(made.taps, waveform(made.taps.rbegin(), made.taps.rend())));
    for (int hertz = 0; hertz <= 500; ++hertz) {
      const double beyond = std::max(stopped.low - hertz, hertz - stopped.high);
      if (beyond > 0 && beyond < made.transition) continue;
      EXPECT_NEAR(magnitude_at(made.taps, hertz / test_rate), beyond > 0 ? 1 : 0, 1e-3) << stopped.low << ' ' << hertz;
    }
  }
}

}  // namespace
}  // namespace filter
