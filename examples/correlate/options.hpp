#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "table/table.hpp"

namespace correlate {

struct options {
  std::optional<std::string> file;
  example::table_format format;
  std::vector<std::string> columns;   ///< Empty for all
  std::vector<std::int64_t> windows;  ///< Empty for the usual ones
  int threads = 2000;
  int jobs_per_thread = 8;
};

/// Returns nothing once it has printed the help. Throws for a bad flag.
[[nodiscard]] std::optional<options> parse_options(int argc, const char* const* argv);

}  // namespace correlate
