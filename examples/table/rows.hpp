// Cuts lines into cells, with libcsv.
#pragma once

#include <csv.h>

#include <optional>
#include <span>
#include <vector>

#include "table/lines.hpp"

namespace example::detail {

struct row {
  std::size_t line = 0;
  std::vector<std::string> cells;  ///< Trimmed and unquoted
  bool open_quote = false;
  bool stray_quote = false;  ///< As in `5" disk` or `"Bo" Roe`

  /// The cells up to the last that is not empty: spreadsheets pad rows with separators.
  [[nodiscard]] std::size_t width() const;
  /// Empty beyond the end of the row.
  [[nodiscard]] std::string_view cell(std::size_t index) const;
  [[nodiscard]] bool has_number() const;
};

class row_splitter {
 public:
  /// A space stands for any run of spaces and tabs.
  explicit row_splitter(char separator);
  row_splitter(const row_splitter&) = delete;
  row_splitter& operator=(const row_splitter&) = delete;
  ~row_splitter() { csv_free(&parser_); }

  [[nodiscard]] row split(std::size_t number, std::string_view text);

  /// The part of the last text that spells a cell, with its blanks and quotes.
  [[nodiscard]] std::string_view source_of(std::size_t index) const { return sources_[index]; }

 private:
  std::size_t take_cell(std::string_view text, row& into);
  std::size_t feed(std::string_view text);
  bool finish();

  std::string separators_;
  csv_parser parser_{};
  std::optional<std::string> cell_;  ///< Set by the parser when a cell ends
  std::vector<std::string_view> sources_;
};

struct sheet {
  char separator = ' ';
  std::vector<row> rows;  ///< Without blank rows
};

/// A row for each line, whatever its quotes.
[[nodiscard]] sheet split_by(std::span<const line> lines, char separator);

/// Joins the lines of each cell whose quotes span several, with spaces. Throws at a quote that does not close.
void join_quoted_lines(sheet& split, std::span<const line> lines);

/// The median, with the empty cells at the rows' ends.
[[nodiscard]] std::size_t usual_cell_count(std::span<const row> rows);

}  // namespace example::detail
