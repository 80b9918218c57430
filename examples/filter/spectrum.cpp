#include "filter/spectrum.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace filter {
namespace {

/// A segment lasts at least this long, between the limits, unless the recording is too short for enough of them.
constexpr double segment_seconds = 8;
constexpr double shortest_segment = 1 << 10;
constexpr double longest_segment = 1 << 20;
constexpr index_t fewest_disjoint_segments = 8;

/// In bins from a peak. A pure tone's main lobe ends before the flank starts.
constexpr index_t flank_start = 3;
constexpr index_t flank_end = 32;
constexpr index_t least_half_width = 4;

/// In dB. With the fewest segments, the highest bin of white noise is about 5 dB above its flanks.
constexpr double least_prominence = 8;
/// A peak ends where it is this close to its flanks.
constexpr double foot_height = 3;
/// Further below the strongest bin lies only the arithmetic's rounding.
constexpr double dynamic_range = 200;

double median_level(const spectrum& of, index_t first, index_t last) {
  std::vector<double> levels;
  for (index_t bin = std::max(first, spectrum::first_clean_bin); bin <= std::min(last, of.bins() - 1); ++bin) {
    levels.push_back(of.level(bin));
  }
  const auto middle = levels.begin() + std::ssize(levels) / 2;
  std::ranges::nth_element(levels, middle);
  return *middle;
}

peak describe_peak(const spectrum& of, index_t bin, double floor) {
  const auto foot = [&](index_t direction) {
    index_t at = bin + direction * least_half_width;
    while (at > 1 && at < of.bins() - 1 && std::abs(at - bin) < flank_end && of.level(at) > floor + foot_height) {
      at += direction;
    }
    return of.frequency(std::min(at, of.bins() - 1));
  };
  // The top of a parabola through three levels.
  const double left = of.level(bin - 1) - of.level(bin);
  const double right = of.level(bin + 1) - of.level(bin);
  return {.frequency = of.frequency(bin) + of.spacing * (left - right) / (2 * (left + right)),
          .prominence = of.level(bin) - floor,
          .extent = {.low = foot(-1), .high = foot(1)}};
}

}  // namespace

double spectrum::level(index_t bin) const {
  return 10 * std::log10(std::max(density[static_cast<std::size_t>(bin)], std::numeric_limits<double>::min()));
}

index_t spectrum::strongest_bin(band within) const {
  const auto first = static_cast<index_t>(std::ceil(within.low / spacing));
  const auto last = static_cast<index_t>(within.high / spacing);
  if (first > last) return std::lround((within.low + within.high) / 2 / spacing);
  return std::max_element(density.begin() + first, density.begin() + last + 1) - density.begin();
}

index_t segment_for(double rate, index_t length) {
  const auto wanted = static_cast<std::size_t>(std::clamp(segment_seconds * rate, shortest_segment, longest_segment));
  const auto affordable = static_cast<std::size_t>(length / fewest_disjoint_segments);
  return static_cast<index_t>(std::min(std::bit_ceil(wanted), std::bit_floor(affordable)));
}

std::optional<peak> find_peak(const spectrum& of) {
  const double rounding = of.level(std::ranges::max_element(of.density) - of.density.begin()) - dynamic_range;
  std::optional<peak> best;
  for (index_t bin = spectrum::first_clean_bin + flank_start; bin + flank_start < of.bins(); ++bin) {
    if (of.level(bin) <= of.level(bin - 1) || of.level(bin) < of.level(bin + 1)) continue;
    const double floor = std::max({median_level(of, bin - flank_end, bin - flank_start),
                                   median_level(of, bin + flank_start, bin + flank_end), rounding});
    if (of.level(bin) - floor > (best ? best->prominence : least_prominence)) best = describe_peak(of, bin, floor);
  }
  return best;
}

}  // namespace filter
