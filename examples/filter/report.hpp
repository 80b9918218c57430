// What the program prints.
#pragma once

#include <sluice/runtime.hpp>

#include "filter/recording.hpp"
#include "filter/spectrum.hpp"

namespace filter {

void print_recording(std::ostream& out, const recording& given);
void print_peak(std::ostream& out, const peak& found);
void print_design(std::ostream& out, const band_stop& used, const recording& given);
/// The cut is that before the samples are rounded to a file's integers.
void print_cut(std::ostream& out, const spectrum& before, const spectrum& after, band stopped);
void print_speed(std::ostream& out, sluice::device device, double seconds);

/// Shows a pass's progress on standard error: in place on a terminal, and else as a line for each quarter.
[[nodiscard]] std::function<void(double)> progress_line(std::string label);

}  // namespace filter
