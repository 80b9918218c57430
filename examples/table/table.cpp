#include "table/table.hpp"

#include <algorithm>
#include <numeric>

#include "common/errors.hpp"
#include "common/files.hpp"
#include "table/cell.hpp"
#include "table/layout.hpp"
#include "table/separator.hpp"

namespace example {
namespace {

using detail::row;

std::string in_quotes(std::string_view text) { return std::string("'").append(text).append("'"); }

/// Without blank lines and comments.
std::vector<detail::line> read_lines(std::istream& in) {
  std::vector<detail::line> lines;
  for (detail::line next; detail::read_line(in, next);) {
    const std::string_view content = detail::content_of(next);
    // A comment needs its space, since a row of data may start with "#N/A".
    if (content.starts_with("# ") || content.starts_with("sep=") || detail::trimmed(content).empty()) continue;
    lines.push_back({.number = next.number, .text = std::string(content)});
  }
  return lines;
}

detail::sheet read_sheet(std::istream& in, table_format format, const detail::selection& wanted) {
  const std::vector<detail::line> lines = read_lines(in);
  detail::sheet split = detail::split_by_best(lines, format, wanted);
  detail::join_quoted_lines(split, lines);
  return split;
}

struct sighting {
  std::size_t line = 0;  ///< 0 until there is one
  std::string_view cell;

  void note(const row& where, std::string_view text) {
    if (line == 0) *this = {.line = where.line, .cell = text};
  }
};

using indices = std::vector<std::size_t>;

/// The first numbers that can be read only with a decimal point, only with a comma, and in both ways.
struct marks {
  sighting point;
  sighting comma;
  sighting either;
};

marks find_marks(std::span<const row> data, const indices& columns, char separator) {
  marks seen;
  for (const row& each : data) {
    for (const std::size_t index : columns) {
      const std::string_view cell = each.cell(index);
      const auto with_point = detail::to_number(cell, '.');
      const auto with_comma = detail::to_number(cell, ',');
      if (with_point == with_comma) continue;
      if (!with_comma) {
        seen.point.note(each, cell);
      } else if (!with_point) {
        seen.comma.note(each, cell);
      } else if (separator != ',' || cell.find(',') != std::string::npos) {  // Between commas, 1.234 is a fraction.
        seen.either.note(each, cell);
      }
    }
  }
  return seen;
}

/// One mark serves all `columns`, so "0.5" in one settles "1.234" in another. The `witnesses` count only where
/// those leave it open, and only if they agree.
char find_decimal_mark(std::span<const row> data, const indices& columns, const indices& witnesses, char separator) {
  const auto [point, comma, either] = find_marks(data, columns, separator);
  if (point.line != 0 && comma.line != 0) {
    throw table_error(comma.line, in_quotes(comma.cell) + " has a decimal comma, but " + in_quotes(point.cell) +
                                      " on line " + std::to_string(point.line) + " has a decimal point");
  }
  if (point.line != 0 || comma.line != 0) return comma.line != 0 ? ',' : '.';
  const marks others = find_marks(data, witnesses, separator);
  if ((others.point.line != 0) != (others.comma.line != 0)) return others.comma.line != 0 ? ',' : '.';
  if (either.line == 0) return '.';
  throw table_error(
      either.line, in_quotes(either.cell) + " may have decimals or thousands; pass --decimal point or --decimal comma");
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

[[noreturn]] void refuse_name(std::string_view name, const std::vector<std::string>& known) {
  std::string list;
  for (const std::string& each : known) list.append(list.empty() ? "" : ", ").append(in_quotes(each));
  throw table_error("no column of numbers is named " + in_quotes(name) + "; there are " + list);
}

/// A sheet's columns by what they hold. One with neither a name nor a value is of no kind.
struct column_kinds {
  std::vector<std::string> names;
  indices numbers;
  indices labels;
};

column_kinds find_kinds(const detail::layout& found) {
  column_kinds kinds;
  for (std::size_t index = 0; index < found.names.size(); ++index) {
    const std::string& name = found.names[index];
    kinds.names.push_back(name.empty() ? detail::name_by_place(index) : name);
    const auto is_empty = [index](const row& each) { return each.cell(index).empty(); };
    if (name.empty() && std::ranges::all_of(found.data, is_empty)) continue;
    const bool is_label = (found.has_header && names_labels(name, index)) || holds_labels(found.data, index);
    (is_label ? kinds.labels : kinds.numbers).push_back(index);
  }
  return kinds;
}

/// A wanted name that only a label has means that label, so that reading it tells the line at fault.
indices find_wanted(const column_kinds& kinds, const std::vector<std::string>& wanted) {
  indices chosen;
  for (const std::string& name : wanted) {
    const auto has_name = [&](std::size_t index) { return kinds.names[index] == name; };
    const indices& among = std::ranges::any_of(kinds.numbers, has_name) ? kinds.numbers : kinds.labels;
    if (std::ranges::none_of(among, has_name)) {
      std::vector<std::string> known;
      for (const std::size_t index : kinds.numbers) known.push_back(kinds.names[index]);
      refuse_name(name, known);
    }
    std::ranges::copy_if(among, std::back_inserter(chosen), has_name);
  }
  std::ranges::sort(chosen);
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  return chosen;
}

/// Those of the columns that hold only numbers and gaps.
indices without_text(std::span<const row> data, indices columns) {
  std::erase_if(columns, [&](std::size_t index) {
    return std::ranges::any_of(data, [index](const row& each) {
      return !detail::is_number(each.cell(index)) && !detail::is_missing(each.cell(index));
    });
  });
  return columns;
}

}  // namespace

const column& table::at(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &column::name);
  if (found != columns.end()) return *found;
  std::vector<std::string> known;
  known.reserve(columns.size());
  for (const column& each : columns) known.push_back(each.name);
  refuse_name(name, known);
}

void table::keep(const std::vector<std::string>& names) {
  std::vector<column> kept;
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) > 1) refuse("--columns names '", name, "' twice");
    kept.push_back(at(name));
  }
  if (!names.empty()) columns = std::move(kept);
}

table parse_table(std::istream& text, table_format format, const std::vector<std::string>& wanted) {
  const detail::selection selected(wanted);
  const detail::sheet sheet = read_sheet(text, format, selected);
  const detail::layout found = detail::find_layout(sheet, selected);
  const std::span<const row> data = found.data;
  const column_kinds kinds = find_kinds(found);
  const indices chosen = wanted.empty() ? kinds.numbers : find_wanted(kinds, wanted);
  if (chosen.empty()) throw table_error(data.front().line, "there are only labels, and no column of numbers");

  indices others(kinds.names.size());
  std::iota(others.begin(), others.end(), std::size_t{0});
  std::erase_if(others, [&](std::size_t index) { return std::ranges::binary_search(chosen, index); });
  const char decimal = format.decimal != 0
                           ? format.decimal
                           : find_decimal_mark(data, chosen, without_text(data, others), sheet.separator);

  table result;
  for (const row& each : data) result.lines.push_back(each.line);
  for (const std::size_t index : kinds.labels) {
    if (!std::ranges::binary_search(chosen, index)) result.labels.push_back(kinds.names[index]);
  }
  for (const std::size_t index : chosen) {
    const std::string& name = kinds.names[index];
    if (std::ranges::find(result.columns, name, &column::name) != result.columns.end()) {
      throw table_error(std::prev(data.data())->line, "two columns are named " + in_quotes(name));
    }
    result.columns.push_back(read_column(data, index, name, decimal));
  }
  return result;
}

table read_table(const std::string& path, table_format format, const std::vector<std::string>& wanted) {
  std::ifstream file = open_bytes(path);
  try {
    return parse_table(file, format, wanted);
  } catch (const table_error& failure) {
    throw table_error(path + ": " + failure.what());
  }
}

}  // namespace example
