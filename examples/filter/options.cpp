#include "filter/options.hpp"

#include <CLI/CLI.hpp>

#include "common/flags.hpp"
#include "filter/files.hpp"

namespace filter {
namespace {

/// Unlike CLI11's range check, this refuses NaN.
void check_hertz(const char* flag, std::optional<double> value) {
  constexpr double least = 1e-12;
  constexpr double most = 1e12;
  if (!value || (*value >= least && *value <= most)) return;
  refuse(flag, ": ", *value, " is not between ", least, " and ", most);
}

void check_apart(const char* flag, const std::string& written, const char* role, const std::string& kept) {
  if (is_same_file(written, kept)) refuse(flag, " would overwrite the ", role, " ", kept);
}

}  // namespace

std::optional<options> parse_options(int argc, const char* const* argv) {
  constexpr int most_channels = 65535;
  const std::map<std::string, file_kind> kinds{
      {"text", file_kind::text}, {"wav", file_kind::wav}, {"raw", file_kind::raw}};
  options chosen;
  input file;
  std::vector<double> edges;
  std::string kind;

  CLI::App app("Removes a band of frequencies from a recording, and draws its spectrum before and after.", "filter");
  CLI::Option* path = app.add_option("recording", file.path, "Text, WAV or raw 32-bit floats; by default, made up");
  app.add_option("--rate", file.rate, "Samples a second, for text and raw files")->needs(path);
  app.add_option("--band", edges, "LOW,HIGH in Hz; by default, the most prominent narrow peak")
      ->delimiter(',')
      ->expected(2)
      ->allow_extra_args(false);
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

  check_hertz("--rate", file.rate);
  check_hertz("--transition", chosen.transition);
  if (!edges.empty()) chosen.stopped = band{.low = edges.front(), .high = edges.back()};
  if (path->count() == 0) return chosen;
  if (!kind.empty()) file.kind = kinds.at(kind);
  check_apart("--picture", chosen.picture, "recording", file.path);
  if (chosen.output) {
    check_apart("--output", *chosen.output, "recording", file.path);
    check_apart("--picture", chosen.picture, "output", *chosen.output);
  }
  chosen.file = file;
  return chosen;
}

}  // namespace filter
