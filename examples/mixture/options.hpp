#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mixture/model.hpp"
#include "table/table.hpp"

namespace mixture {

struct options {
  std::optional<std::string> file;
  example::table_format format;
  std::vector<std::string> columns;  ///< Empty for all
  std::size_t points = 100'000;      ///< To make up, if there is no file
  std::size_t dimensions = 2;        ///< The same
  std::size_t components = 2;
  stopping_rule rule;
  std::string picture = "mixture.svg";
  bool compare_thrust = false;
};

/// Returns nothing once it has printed the help. Throws for a bad flag.
[[nodiscard]] std::optional<options> parse_options(int argc, const char* const* argv);

}  // namespace mixture
