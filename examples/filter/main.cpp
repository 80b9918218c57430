// Removes a band from a recording of any length. The pipelines and their tasks are in passes.cpp.
#include <chrono>
#include <iostream>

#include "common/errors.hpp"
#include "common/files.hpp"
#include "filter/made_up.hpp"
#include "filter/options.hpp"
#include "filter/passes.hpp"
#include "filter/picture.hpp"
#include "filter/report.hpp"
#include "filter/staged_file.hpp"

namespace filter {
namespace {

pass_options shown_as(const char* label) { return {.chunk_samples = 0, .progress = progress_line(label)}; }

band band_of_peak(const recording& given, const spectrum& before) {
  const std::optional<peak> found = find_peak(before);
  if (!found) refuse(given.samples.name, ": no narrow peak stands out; pass --band LOW,HIGH");
  print_peak(std::cout, *found);
  return found->extent;
}

void write_filtered(const sluice::runtime& rt, const recording& given, const band_stop& used, staged_file& output) {
  const std::unique_ptr<rewriter> copy = given.samples.rewrite(output.stream());
  const auto write = [&](std::span<const double> samples) {
    copy->write(samples);
    output.check();
  };
  apply_taps(rt, given, used.taps, write, shown_as("writing"));
  if (const index_t clipped = copy->finish(); clipped > 0) std::cout << "Samples clipped: " << clipped << '\n';
  output.commit();
}

void run(const options& chosen) {
  const channel samples = chosen.file ? open_channel(*chosen.file) : made_up_channel();
  // A bad band or output shows before the recording is read.
  std::optional<band_stop> used;
  if (chosen.stopped) used = design(samples, *chosen.stopped, chosen.transition);
  std::optional<staged_file> output;
  if (chosen.output) output.emplace(*chosen.output);

  const sluice::runtime& rt = sluice::default_runtime();
  const auto began = std::chrono::steady_clock::now();
  const recording given = survey(samples);
  print_recording(std::cout, given);
  const spectrum before = measure(rt, given, {}, shown_as("spectrum before"));
  if (!used) used = design(samples, band_of_peak(given, before), chosen.transition);
  print_design(std::cout, *used, given);
  const spectrum after = measure(rt, given, used->taps, shown_as("spectrum after"));
  print_cut(std::cout, before, after, used->stopped);
  example::save(chosen.picture, draw_spectra(samples.name, before, after, *used));
  if (output) write_filtered(rt, given, *used, *output);

  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
  print_speed(std::cout, rt.device(), taken.count());
  if (chosen.output) std::cout << "Output: " << *chosen.output << '\n';
  std::cout << "Picture: " << chosen.picture << '\n';
}

}  // namespace
}  // namespace filter

int main(int argc, char** argv) {
  return example::exit_status_of("filter", [&] {
    if (const std::optional<filter::options> chosen = filter::parse_options(argc, argv)) filter::run(*chosen);
  });
}
