// Cuts text into rows of cells, and finds out which separator does that.
#pragma once

#include "common/table.hpp"

namespace example::detail {

struct row {
  std::size_t line = 0;
  std::vector<std::string> cells;  ///< Trimmed and unquoted
  bool open_quote = false;

  /// The cells up to the last that is not empty: spreadsheets pad rows with separators.
  [[nodiscard]] std::size_t width() const;
  /// Empty beyond the end of the row.
  [[nodiscard]] std::string_view cell(std::size_t index) const;
  [[nodiscard]] bool has_number() const;
};

struct sheet {
  char separator = ' ';   ///< A space stands for any run of spaces and tabs.
  std::vector<row> rows;  ///< Without blank rows and comments
};

[[nodiscard]] sheet split_rows(std::string_view text, table_format format);

}  // namespace example::detail
