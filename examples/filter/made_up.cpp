#include "filter/made_up.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

namespace filter {
namespace {

class humming_noise {
 public:
  static constexpr double rate = 1000;

  index_t operator()(std::span<double> into) {
    const index_t count = std::min(std::ssize(into), length - done_);
    for (double& each : into.first(static_cast<std::size_t>(count))) {
      const double next = noise_(engine_) + pole_radius * (2 * std::cos(resonance) * last_ - pole_radius * older_);
      older_ = last_;
      last_ = next;
      each = next + 3 * std::sin(hum * static_cast<double>(done_++));
    }
    return count;
  }

 private:
  static constexpr index_t length = 600'000;
  static constexpr double radians_per_hertz = 2 * std::numbers::pi / rate;
  static constexpr double resonance = 140 * radians_per_hertz;
  static constexpr double hum = 50 * radians_per_hertz;
  static constexpr double pole_radius = 0.93;

  std::mt19937 engine_{1};  // NOLINT(bugprone-random-generator-seed): every pass must read the same samples
  std::uniform_real_distribution<double> noise_{-1, 1};
  double last_ = 0;
  double older_ = 0;
  index_t done_ = 0;
};

}  // namespace

channel made_up_channel() {
  return {.name = "made-up noise", .rate = humming_noise::rate, .open = [] { return humming_noise(); }, .rewrite = {}};
}

}  // namespace filter
