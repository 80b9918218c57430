// Reads one column of a table that may be larger than memory, a line at a time.
#pragma once

#include <fstream>

#include "table/rows.hpp"
#include "table/table.hpp"

namespace example {

/// It cannot weigh the whole file, so its rules are simpler than those of `read_table`: the values start at the first
/// row that has one, they have no marks between thousands, and any `#` starts a comment. Errors start with the path.
class column_reader {
 public:
  /// `column` counts from 1, and 0 stands for the only one. The file must not be a pipe.
  column_reader(const std::string& path, table_format format, std::size_t column);

  /// Moves to the next row of values, or returns false at the end. The lines between go to `skipped`.
  bool next(std::ostream* skipped = nullptr);

  /// Nothing if the row's cell is no finite number.
  [[nodiscard]] std::optional<double> value() const;
  [[noreturn]] void refuse_value(std::string_view expected) const;

  /// Writes the row's line, in which only that value differs.
  void write_with(double value, std::ostream& out) const;

  /// The last line that was taken for a heading, or 0.
  [[nodiscard]] std::size_t heading_line() const { return heading_line_; }

 private:
  bool read_line();
  detail::sheet survey(table_format format);
  [[nodiscard]] bool is_lone() const { return !is_chosen_ || usual_width_ == 1; }
  [[nodiscard]] bool is_padding() const;
  [[nodiscard]] bool is_heading() const;
  void check_row();
  [[noreturn]] void fail(const std::string& cause) const;

  std::string path_;
  std::ifstream file_;
  detail::line line_;
  detail::sheet start_;  ///< The first rows with numbers
  std::size_t usual_width_;
  detail::row_splitter splitter_;
  bool is_chosen_;
  std::size_t index_;
  char mark_;
  detail::row row_;
  std::size_t width_ = 0;  ///< 0 until the first row of values
  std::size_t heading_width_ = 0;
  std::size_t heading_line_ = 0;
  std::size_t open_quote_line_ = 0;
};

}  // namespace example
