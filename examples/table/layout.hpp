// Tells a sheet's title, header and data apart.
#pragma once

#include <span>

#include "table/selection.hpp"

namespace example::detail {

struct layout {
  std::vector<std::string> names;  ///< One for each column; empty where the header gives none
  bool has_header = false;
  std::span<const row> data;  ///< At least one of the sheet's rows. With a selection, some may be short.
};

[[nodiscard]] layout find_layout(const sheet& source, const selection& wanted);

}  // namespace example::detail
