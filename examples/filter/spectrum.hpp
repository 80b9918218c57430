// A power spectrum, and what can be read from it.
#pragma once

#include <optional>
#include <vector>

#include "filter/design.hpp"

namespace filter {

struct spectrum {
  /// The window spreads a constant offset over the bins below this one.
  static constexpr index_t first_clean_bin = 2;

  double spacing = 0;           ///< Hz between bins
  std::vector<double> density;  ///< One-sided, in squared units a Hz, from 0 to the Nyquist frequency

  [[nodiscard]] index_t bins() const { return std::ssize(density); }
  [[nodiscard]] double frequency(index_t bin) const { return spacing * static_cast<double>(bin); }
  /// In dB. Finite even where there is no power.
  [[nodiscard]] double level(index_t bin) const;
  /// Of those in the band; or the nearest, if the band lies between two.
  [[nodiscard]] index_t strongest_bin(band within) const;
};

struct peak {
  double frequency = 0;
  double prominence = 0;  ///< dB above the higher of the median levels on either side
  band extent;
};

/// The samples in one of Welch's segments: a power of two.
[[nodiscard]] index_t segment_for(double rate, index_t length);

/// The most prominent narrow peak, if any stands clear of what noise gives.
[[nodiscard]] std::optional<peak> find_peak(const spectrum& of);

}  // namespace filter
