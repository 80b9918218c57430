#pragma once

#include <optional>
#include <string>

#include "cavity/flow.hpp"
#include "table/table.hpp"

namespace cavity {

struct options {
  problem flow;
  std::optional<std::string> ghia_u;
  std::optional<std::string> ghia_v;
  example::table_format format;
  std::string picture = "cavity.svg";
};

/// Returns nothing once it has printed the help. Throws for a bad flag.
[[nodiscard]] std::optional<options> parse_options(int argc, const char* const* argv);

}  // namespace cavity
