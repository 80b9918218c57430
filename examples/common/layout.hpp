// Tells a sheet's title, header and data apart.
#pragma once

#include <span>

#include "common/rows.hpp"

namespace example::detail {

struct layout {
  std::vector<std::string> names;  ///< One for each column; empty where the header gives none
  bool has_header = false;
  std::span<const row> data;  ///< At least one of the sheet's rows, each with a cell for every name
};

[[nodiscard]] layout find_layout(const sheet& source);

}  // namespace example::detail
