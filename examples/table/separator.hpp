// Finds out which separator cuts a file's lines into cells.
#pragma once

#include "table/selection.hpp"
#include "table/table.hpp"

namespace example::detail {

inline constexpr std::string_view all_separators = ";\t, ";  ///< In order of preference

/// For all lines of a table. Throws if its commas may part either columns or digits.
[[nodiscard]] sheet split_by_best(std::span<const line> lines, table_format format, const selection& wanted);

/// For lines with numbers that have the decimal `mark` and no marks between thousands, so that no comma is in doubt.
[[nodiscard]] char separator_beside(char mark, std::span<const line> lines);

}  // namespace example::detail
