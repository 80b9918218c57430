#include "filter/report.hpp"

#include <unistd.h>

#include <iomanip>
#include <iostream>

#include "common/device_name.hpp"

namespace filter {
namespace {

std::string with_decimals(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

}  // namespace

void print_recording(std::ostream& out, const recording& given) {
  out << given.samples.name << ": " << given.extent.length << " samples at " << given.samples.rate << " Hz, "
      << static_cast<double>(given.extent.length) / given.samples.rate << " s\n";
  if (given.samples.heading_line != 0) out << "Skipped as headings: up to line " << given.samples.heading_line << '\n';
}

void print_peak(std::ostream& out, const peak& found) {
  out << "Peak at " << found.frequency << " Hz, " << with_decimals(found.prominence, 1)
      << " dB above its surroundings\n";
}

void print_design(std::ostream& out, const band_stop& used, const recording& given) {
  const index_t taps = std::ssize(used.taps);
  out << "Removing " << used.stopped.low << " to " << used.stopped.high << " Hz with " << taps
      << " taps and transitions of " << used.transition << " Hz\n";
  if (taps > given.extent.length) {
    out << "The filter is longer than the recording, so it cuts less; a wider --transition shortens it\n";
  }
}

void print_cut(std::ostream& out, const spectrum& before, const spectrum& after, band stopped) {
  const index_t bin = before.strongest_bin(stopped);
  out << "Cut by " << with_decimals(before.level(bin) - after.level(bin), 1) << " dB at " << before.frequency(bin)
      << " Hz, the band's strongest bin\n";
}

void print_speed(std::ostream& out, sluice::device device, double seconds) {
  out << "\nDevice: " << example::device_name(device) << '\n';
  out << "All passes in " << with_decimals(seconds, 3) << " s\n";
}

std::function<void(double)> progress_line(std::string label) {
  const bool in_place = ::isatty(STDERR_FILENO) != 0;
  return [label = std::move(label), in_place, shown = 0](double share) mutable {
    const int percent = static_cast<int>(100 * share);
    const int step = in_place ? 1 : 25;
    if (percent / step == shown / step) return;
    shown = percent;
    std::cerr << "  " << label << ": " << percent << '%' << (in_place && percent < 100 ? '\r' : '\n');
  };
}

}  // namespace filter
