#pragma once

#include "filter/design.hpp"
#include "filter/input.hpp"

namespace filter {

struct options {
  std::optional<input> file;
  std::optional<band> stopped;
  std::optional<double> transition;
  std::optional<std::string> output;
  std::string picture = "filter.svg";
};

/// Returns nothing once it has printed the help. Throws for a bad flag.
[[nodiscard]] std::optional<options> parse_options(int argc, const char* const* argv);

}  // namespace filter
