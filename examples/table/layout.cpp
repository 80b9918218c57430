#include "table/layout.hpp"

#include <algorithm>
#include <map>

#include "table/cell.hpp"
#include "table/table.hpp"

namespace example::detail {
namespace {

/// What most rows with numbers look like.
struct pattern {
  std::size_t width = 0;
  std::vector<std::size_t> numbers;  ///< The columns that hold them

  [[nodiscard]] bool fits(const row& each) const {
    return std::ranges::all_of(numbers, [&](std::size_t c) { return is_number(each.cell(c)); });
  }

  /// A row of data with a fault must not pass for a header or a title, which would hide the fault.
  [[nodiscard]] bool is_heading(const row& each) const {
    if (std::ranges::any_of(numbers, [&](std::size_t c) { return is_number(each.cell(c)); })) return false;
    // A lone date is a row that has lost its values.
    if (each.width() == 1 && width > 1) return has_letter(each.cell(0)) || !has_digit(each.cell(0));
    return std::ranges::any_of(
        numbers, [&](std::size_t c) { return !is_missing(each.cell(c)) && !resembles_number(each.cell(c)); });
  }
};

pattern find_pattern(std::span<const row> rows) {
  std::map<std::size_t, std::vector<const row*>> by_width;
  pattern usual;
  std::size_t most = 0;
  for (const row& each : rows) {
    if (!each.has_number()) continue;
    auto& alike = by_width[each.width()];
    alike.push_back(&each);
    if (alike.size() >= most) {
      most = alike.size();
      usual.width = each.width();
    }
  }
  if (most == 0) {
    const auto first =
        std::ranges::find_if(rows, [](const row& each) { return std::ranges::any_of(each.cells, has_digit); });
    if (first == rows.end()) throw table_error("there are no rows of numbers");
    throw table_error(first->line,
                      "no cell here or below is a plain number set off by commas, semicolons, tabs or spaces");
  }
  for (std::size_t c = 0; c < usual.width; ++c) {
    const auto count =
        std::ranges::count_if(by_width[usual.width], [&](const row* each) { return is_number(each->cell(c)); });
    if (2 * static_cast<std::size_t>(count) >= most) usual.numbers.push_back(c);
  }
  return usual;
}

/// "Date,7203,6758" above rows with dates is a header, though its names are numbers.
bool starts_with_numeric_header(std::span<const row> rows) {
  return rows.size() > 1 && !has_digit(rows.front().cell(0)) &&
         (rows.front().cell(0).empty() || !is_number(rows[1].cell(0))) &&
         std::ranges::all_of(rows.subspan(1), [](const row& each) { return has_digit(each.cell(0)); });
}

/// R leaves the column of row names, or of row numbers, out of the header.
bool starts_with_row_names(std::span<const row> rows) {
  std::size_t number = 0;
  return std::ranges::all_of(rows, [&](const row& each) {
    ++number;
    return !is_number(each.cell(0)) || each.cell(0) == std::to_string(number);
  });
}

/// Empty if the heading is a title.
std::vector<std::string> names_in(const row& heading, std::span<const row> data, std::size_t width, char separator) {
  std::vector<std::string> names = heading.cells;
  names.resize(heading.width());
  if (width == 1 && names.size() == 2 && heading.has_number()) {
    throw table_error(heading.line,
                      "'" + names[0] + " " + names[1] + "' may be a title or a faulty value; start a title with '# '");
  }
  if (names.size() == 1 && width > 1) return {};
  if (names.size() + 1 == width && starts_with_row_names(data)) names.emplace(names.begin());
  if (separator == ' ' && names.size() != width) return {};
  return names;
}

/// A row that is too long is always an error, since a stray separator may have moved its cells.
void check_rows(const layout& found, bool may_be_short) {
  const std::size_t width = found.names.size();
  for (const row& each : found.data) {
    if (each.width() <= width && (may_be_short || each.cells.size() >= width)) continue;
    throw table_error(each.line, "expected " + std::to_string(width) + " cells as in the " +
                                     (found.has_header ? "header" : "other rows") + ", found " +
                                     std::to_string(each.width()) + ", starting with '" + each.cells.front() + "'");
  }
  const row& last = found.data.back();
  for (const char* word : {"total", "totals", "grand total", "sum", "mean", "average"}) {
    if (lower_case(last.cell(0)) != word) continue;
    throw table_error(last.line, "'" + last.cells.front() + "' looks like a summary and not like data; remove the row");
  }
}

/// The header is the row that has the wanted names, whatever the other columns hold.
std::optional<layout> layout_by_names(const sheet& source, const selection& wanted) {
  const std::optional<std::size_t> at = wanted.find_header(source.rows);
  if (!at) return std::nullopt;
  const row& header = source.rows[*at];
  layout found{.names = header.cells, .has_header = true, .data = std::span(source.rows).subspan(*at + 1)};
  const std::size_t width = find_pattern(found.data).width;
  // Empty cells at the header's end may stand above notes. Numbers there belong to rows that are too long.
  const auto overruns = [named = header.width()](const row& each) {
    return each.cells.size() > named && std::ranges::any_of(std::span(each.cells).subspan(named), is_number);
  };
  if (header.cells.size() >= width && std::ranges::none_of(found.data, overruns)) return found;
  found.names.resize(header.width());
  if (header.width() + 1 == width && starts_with_row_names(found.data)) {
    if (header.width() == 1) return std::nullopt;
    found.names.emplace(found.names.begin());
  }
  return found;
}

/// The header is the row of text above what looks like the other rows.
layout layout_by_pattern(const sheet& source, const selection& wanted) {
  const std::span rows(source.rows);
  const pattern usual = find_pattern(rows);
  // A column that is asked for by its place has no name, so a row with a value or a mark like "NA" there is data.
  const auto fills_places = [&](const row& each) {
    return !wanted.places().empty() && std::ranges::all_of(wanted.places(), [&](std::size_t c) {
      return is_number(each.cell(c)) || (!each.cell(c).empty() && is_missing(each.cell(c)));
    });
  };
  auto start = std::ranges::find_if(rows, [&](const row& each) { return usual.fits(each); });
  if (start == rows.end()) start = std::ranges::find_if(rows, &row::has_number);
  const auto first_full = start;
  while (start != rows.begin() && (!usual.is_heading(*std::prev(start)) || fills_places(*std::prev(start)))) --start;

  layout found{.names = {}, .data = {start, rows.end()}};
  if (start != rows.begin()) found.names = names_in(*std::prev(start), found.data, usual.width, source.separator);
  if (found.names.empty() && start == first_full && !fills_places(*start) && starts_with_numeric_header(found.data)) {
    found.data = found.data.subspan(1);
    found.names = names_in(*start, found.data, usual.width, source.separator);
  }
  found.has_header = !found.names.empty();
  if (!found.has_header)
    found.names.resize(wanted.is_all() ? usual.width : std::max(usual.width, usual_cell_count(found.data)));
  return found;
}

}  // namespace

layout find_layout(const sheet& source, const selection& wanted) {
  const std::optional<layout> by_names = layout_by_names(source, wanted);
  layout found = by_names ? *by_names : layout_by_pattern(source, wanted);
  // Between spaces, a short row does not tell which of its cells is missing.
  check_rows(found, !wanted.is_all() && source.separator != ' ');
  return found;
}

}  // namespace example::detail
