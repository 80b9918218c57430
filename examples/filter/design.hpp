// Designs a band-stop filter of linear phase, by Kaiser's window.
#pragma once

#include <optional>
#include <vector>

#include "filter/samples.hpp"

namespace filter {

/// In Hz.
struct band {
  double low = 0;
  double high = 0;
};

struct band_stop {
  band stopped;
  double transition = 0;     ///< The Hz on either side over which the gain returns to 1
  std::vector<double> taps;  ///< Symmetric, and odd in number
};

/// The gain is within 0.001 of 0 in the band, and of 1 beyond the transitions. By default a transition is half the
/// least of the band's width and the room on either side. Throws if the band does not fit the channel's rate.
[[nodiscard]] band_stop design(const channel& samples, band stopped, std::optional<double> transition = {});

}  // namespace filter
