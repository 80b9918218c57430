#include "filter/picture.hpp"

#include <algorithm>
#include <filesystem>

#include "common/line_chart.hpp"

namespace filter {
namespace {

constexpr example::plot_size panel{.width = 480, .height = 380};
constexpr index_t most_runs = 1000;
constexpr index_t least_margin = 16;

/// The lowest and highest point of each run of bins, so that no peak or notch is lost from a long spectrum.
example::chart::path outline_of(const spectrum& shown, index_t first, index_t last) {
  const index_t run = (last - first) / most_runs + 1;
  const auto zero = shown.density.begin();
  example::chart::path points;
  for (index_t start = first; start < last; start += run) {
    const auto [low, high] = std::minmax_element(zero + start, zero + std::min(start + run, last));
    for (const index_t bin : {std::min(low, high) - zero, std::max(low, high) - zero}) {
      points.push_back({shown.frequency(bin), shown.level(bin)});
    }
  }
  return points;
}

}  // namespace

std::string draw_spectra(const std::string& name, const spectrum& before, const spectrum& after,
                         const band_stop& used) {
  const auto draw = [&](const char* title, index_t first, index_t last) {
    first = std::max(first, spectrum::first_clean_bin);
    last = std::min(last, before.bins());
    return example::line_chart({.title = title, .across = "frequency (Hz)", .up = "power density (dB)"},
                               {{.name = "before", .points = outline_of(before, first, last), .colour = 1},
                                {.name = "after", .points = outline_of(after, first, last), .colour = 0}},
                               panel);
  };
  const auto bin_of = [&](double frequency) { return static_cast<index_t>(frequency / before.spacing); };
  const auto [low, high] = used.stopped;
  const index_t margin = std::max(least_margin, bin_of(high - low + 3 * used.transition));

  std::ostringstream caption;
  caption << std::filesystem::path(name).filename().string() << ", without " << low << " to " << high
          << " Hz. Welch's method, in bins of " << before.spacing << " Hz; 0 dB is one squared unit a Hz.";
  return example::side_by_side(draw("Spectrum", 0, before.bins()),
                               draw("Around the band", bin_of(low) - margin, bin_of(high) + margin + 1), caption.str());
}

}  // namespace filter
