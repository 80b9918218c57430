#include "filter/options.hpp"

#include <CLI/CLI.hpp>

#include "common/flags.hpp"

namespace filter {

std::optional<options> parse_options(int argc, const char* const* argv) {
  constexpr int most_channels = 65535;
  constexpr double least_hertz = 1e-12;
  constexpr double most_hertz = 1e12;
  const std::map<std::string, file_kind> kinds{
      {"text", file_kind::text}, {"wav", file_kind::wav}, {"raw", file_kind::raw}};
  options chosen;
  input file;
  std::vector<double> edges;
  std::string kind;

  CLI::App app("Removes a band of frequencies from a recording, and draws its spectrum before and after.", "filter");
  CLI::Option* path = app.add_option("recording", file.path, "Text, WAV or raw 32-bit floats; by default, made up");
  app.add_option("--rate", file.rate, "Samples a second, for text and raw files")->needs(path);
  example::add_list(app, "--band", edges, "LOW,HIGH in Hz; by default, the most prominent narrow peak")->expected(2);
  app.add_option("--transition", chosen.transition, "The Hz on either side of the band over which the gain returns");
  app.add_option("--channel", file.channel_number, "The channel or column, from 1, if there are several")
      ->check(CLI::Range(1, most_channels))
      ->needs(path);
  app.add_option("--format", kind, "The kind of file, if its start and extension do not tell")
      ->check(CLI::IsMember(kinds))
      ->needs(path);
  app.add_option("--output", chosen.output, "A copy of the recording to write, with the channel filtered")->needs(path);
  app.add_option("--picture", chosen.picture, "The SVG file to write")->capture_default_str();
  example::add_table_flags(app, file.format);
  if (!example::parse_flags(app, argc, argv)) return std::nullopt;

  example::check_between("--rate", file.rate, least_hertz, most_hertz);
  example::check_between("--transition", chosen.transition, least_hertz, most_hertz);
  if (!edges.empty()) chosen.stopped = band{.low = edges.front(), .high = edges.back()};
  if (path->count() == 0) return chosen;
  if (!kind.empty()) file.kind = kinds.at(kind);
  example::check_apart("--picture", chosen.picture, "recording", file.path);
  example::check_apart("--output", chosen.output, "recording", file.path);
  example::check_apart("--picture", chosen.picture, "output", chosen.output);
  chosen.file = file;
  return chosen;
}

}  // namespace filter
