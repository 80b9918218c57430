#include "common/table.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "common/cell.hpp"
#include "common/layout.hpp"

namespace example {
namespace {

using detail::row;

std::string in_quotes(std::string_view text) { return std::string("'").append(text).append("'"); }

struct sighting {
  std::size_t line = 0;  ///< 0 until there is one
  std::string_view cell;

  void note(const row& where, std::string_view text) {
    if (line == 0) *this = {.line = where.line, .cell = text};
  }
};

/// One mark serves the whole table, so "0.5" anywhere settles "1.234" everywhere.
char find_decimal_mark(std::span<const row> data, char separator) {
  sighting point;
  sighting comma;
  sighting either;
  for (const row& each : data) {
    for (const std::string& cell : each.cells) {
      const auto with_point = detail::to_number(cell, '.');
      const auto with_comma = detail::to_number(cell, ',');
      if (with_point == with_comma) continue;
      if (!with_comma) {
        point.note(each, cell);
      } else if (!with_point) {
        comma.note(each, cell);
      } else if (separator != ',' || cell.find(',') != std::string::npos) {  // Between commas, 1.234 is a fraction.
        either.note(each, cell);
      }
    }
  }
  if (point.line != 0 && comma.line != 0) {
    throw table_error(comma.line, in_quotes(comma.cell) + " has a decimal comma, but " + in_quotes(point.cell) +
                                      " on line " + std::to_string(point.line) + " has a decimal point");
  }
  if (point.line == 0 && comma.line == 0 && either.line != 0) {
    throw table_error(either.line, in_quotes(either.cell) +
                                       " may have decimals or thousands; pass --decimal point or --decimal comma");
  }
  return comma.line != 0 ? ',' : '.';
}

/// Row numbers, which R and pandas write first, and dates such as 20240131 are numbers only in form.
bool names_labels(std::string_view name, std::size_t index) {
  const std::string word = detail::lower_case(name);
  return (word.empty() && index == 0) || word == "rownames" || word == "date" || word == "timestamp";
}

bool holds_labels(std::span<const row> data, std::size_t index) {
  return std::ranges::none_of(data, [&](const row& each) { return detail::is_number(each.cell(index)); }) &&
         !std::ranges::all_of(data, [&](const row& each) { return detail::resembles_number(each.cell(index)); });
}

column read_column(std::span<const row> data, std::size_t index, const std::string& name, char mark) {
  column result{.name = name, .values = {}};
  result.values.reserve(data.size());
  for (const row& each : data) {
    const std::string_view cell = each.cell(index);
    const auto value = detail::to_number(cell, mark);
    if (!value) {
      if (cell.empty()) throw table_error(each.line, name + " has no value");
      std::string cause = name + " holds " + in_quotes(cell) + ", which is not a number";
      if (detail::is_number(cell)) cause += mark == '.' ? " with a decimal point" : " with a decimal comma";
      throw table_error(each.line, cause);
    }
    result.values.push_back(*value);
  }
  return result;
}

}  // namespace

const column& table::at(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &column::name);
  if (found != columns.end()) return *found;
  std::string known;
  for (const column& each : columns) known.append(known.empty() ? "" : ", ").append(in_quotes(each.name));
  throw table_error("no column of numbers is named " + in_quotes(name) + "; there are " + known);
}

table parse_table(std::string_view text, table_format format) {
  const detail::sheet sheet = detail::split_rows(text, format);
  const auto [names, has_header, data] = detail::find_layout(sheet);
  const char decimal = format.decimal != 0 ? format.decimal : find_decimal_mark(data, sheet.separator);

  table result;
  for (const row& each : data) result.lines.push_back(each.line);
  for (std::size_t index = 0; index < names.size(); ++index) {
    const bool unnamed = names[index].empty();
    if (unnamed && std::ranges::all_of(data, [&](const row& each) { return each.cell(index).empty(); })) continue;
    const std::string name = unnamed ? "column " + std::to_string(index + 1) : names[index];
    if ((has_header && names_labels(names[index], index)) || holds_labels(data, index)) {
      result.labels.push_back(name);
    } else if (std::ranges::find(result.columns, name, &column::name) != result.columns.end()) {
      throw table_error(std::prev(data.data())->line, "two columns are named " + in_quotes(name));
    } else {
      result.columns.push_back(read_column(data, index, name, decimal));
    }
  }
  if (result.columns.empty()) throw table_error(data.front().line, "there are only labels, and no column of numbers");
  return result;
}

table read_table(const std::string& path, table_format format) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw table_error(path + ": " + std::generic_category().message(errno));
  if (std::filesystem::is_directory(path)) throw table_error(path + ": this is a folder, not a file");
  std::ostringstream text;
  text << file.rdbuf();
  try {
    return parse_table(text.view(), format);
  } catch (const table_error& failure) {
    throw table_error(path + ": " + failure.what());
  }
}

}  // namespace example
