#pragma once

#include "filter/spectrum.hpp"

namespace filter {

/// An SVG picture of both spectra: all of them, and close up around the band.
[[nodiscard]] std::string draw_spectra(const std::string& name, const spectrum& before, const spectrum& after,
                                       const band_stop& used);

}  // namespace filter
