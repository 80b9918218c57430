// Reads a table of numbers from a text file as people save it. docs/examples.md lists the forms.
#pragma once

#include <cstddef>
#include <istream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace example {

/// Input that cannot be read, or that can be read in two ways.
class table_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  table_error(std::size_t line, const std::string& cause)
      : std::runtime_error("line " + std::to_string(line) + ": " + cause) {}
};

class not_text : public table_error {
 public:
  explicit not_text(std::size_t line)
      : table_error(line,
                    "this is not UTF-8 text: it has a NUL byte, as UTF-16 and workbooks do; save it as CSV in UTF-8") {}
};

/// What the user says about a file that can be read in two ways. 0 leaves it to the reader.
struct table_format {
  char separator = 0;  ///< ',', ';', '\t', or ' ' for runs of spaces and tabs
  char decimal = 0;    ///< '.' or ','
};

struct column {
  std::string name;  ///< From the header, or else "column 3"
  std::vector<double> values;
};

struct table {
  std::vector<column> columns;      ///< The columns of numbers, all finite and of one length
  std::vector<std::string> labels;  ///< The names of the columns left out, such as dates
  std::vector<std::size_t> lines;   ///< Each row's line in the file, from 1

  [[nodiscard]] std::size_t rows() const { return lines.size(); }

  /// Throws a `table_error` that lists the columns if none has this name.
  [[nodiscard]] const column& at(std::string_view name) const;

  /// Keeps the columns that `--columns` names, in its order. No names keep all.
  void keep(const std::vector<std::string>& names);
};

/// Returns at least one row and one column, or throws a `table_error` with the line and the cause.
/// If any columns are `wanted`, it has just those, in the file's order, and the others may hold anything.
[[nodiscard]] table parse_table(std::istream& text, table_format format = {},
                                const std::vector<std::string>& wanted = {});

/// The same for a file, whose path starts the message of any error.
[[nodiscard]] table read_table(const std::string& path, table_format format = {},
                               const std::vector<std::string>& wanted = {});

}  // namespace example
