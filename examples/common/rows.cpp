#include "common/rows.hpp"

#include <algorithm>

#include "common/cell.hpp"

namespace example::detail {
namespace {

struct line {
  std::size_t number;
  std::string_view text;
};

std::vector<line> split_lines(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    throw table_error("this is UTF-16 or a binary file such as a workbook; save it as CSV in UTF-8");
  }
  constexpr std::string_view byte_order_mark = "\ufeff";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());

  std::vector<line> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view content = text.substr(0, text.find_first_of("\r\n"));
    // A comment needs its space, since a row of data may start with "#N/A".
    const bool comment = content.starts_with("# ") || content.starts_with("sep=");
    if (!comment && !trimmed(content).empty()) lines.push_back({.number = number, .text = content});
    text.remove_prefix(content.size());
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

row split_line(const line& source, char separator) {
  const std::string_view text = separator == ' ' ? trimmed(source.text) : source.text;
  row result{.line = source.number, .cells = {""}};
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    std::string& cell = result.cells.back();
    if (result.open_quote && text.substr(i, 2) == "\"\"") {
      cell += text[++i];
    } else if (c == '"' && (result.open_quote || trimmed(cell).empty())) {
      result.open_quote = !result.open_quote;
    } else if (!result.open_quote && (c == separator || (separator == ' ' && c == '\t'))) {
      if (separator == ' ') i = text.find_first_not_of(" \t", i) - 1;
      result.cells.emplace_back();
    } else {
      cell += c;
    }
  }
  for (std::string& cell : result.cells) cell = std::string(trimmed(cell));
  return result;
}

sheet split_by(const std::vector<line>& lines, char separator) {
  sheet result{.separator = separator, .rows = {}};
  for (const line& source : lines) {
    row cut = split_line(source, separator);
    if (cut.width() > 0) result.rows.push_back(std::move(cut));
  }
  return result;
}

/// Of the rows with digits, how many more pass than fail. A vote, so that a title or a faulty row decides nothing.
template <class Test>
std::ptrdiff_t lead(const sheet& candidate, Test passes) {
  std::ptrdiff_t balance = 0;
  for (const row& each : candidate.rows) {
    if (std::ranges::any_of(each.cells, has_digit)) balance += passes(each) ? 1 : -1;
  }
  return balance;
}

bool is_divided(const row& each) { return each.cells.size() > 1 && each.has_number(); }
bool has_comma(std::string_view cell) { return cell.find(',') != std::string_view::npos; }

bool commas_lie_in_numbers(const row& each) {
  return std::ranges::all_of(
      each.cells, [](std::string_view cell) { return !has_comma(cell) || (is_number(cell) && !cell.ends_with(',')); });
}

/// Cutting "1,5 2,5" at its commas leaves "5 2".
bool has_torn_number(const row& each) {
  return std::ranges::any_of(each.cells, [](std::string_view cell) {
    return cell.find_first_of(" \t") != std::string_view::npos &&
           cell.find_first_not_of("0123456789.+- \t") == std::string_view::npos;
  });
}

/// "1,5" is one number or two, and only the header or the user can say which.
bool commas_separate(const sheet& by_comma, const sheet& by_space, table_format format) {
  const auto first = std::ranges::find_if(by_comma.rows, is_divided);
  if (first == by_comma.rows.end()) return false;
  if (lead(by_space, commas_lie_in_numbers) <= 0) return lead(by_comma, is_divided) >= 0;
  if (format.decimal == ',') return false;
  if (first != by_comma.rows.begin() && std::prev(first)->width() == first->width()) return true;
  // A title such as "Prices, 2024" has a comma, too.
  const auto doubtful = std::ranges::find_if(by_space.rows, [](const row& each) {
    return std::ranges::any_of(each.cells, has_comma) && commas_lie_in_numbers(each);
  });
  if (doubtful == by_space.rows.end() || std::ranges::any_of(by_comma.rows, has_torn_number)) return false;
  throw table_error(doubtful->line,
                    "the comma in '" + *std::ranges::find_if(doubtful->cells, has_comma) +
                        "' may part two columns or belong to a number; pass --separator comma or --separator space");
}

sheet split_by_best(const std::vector<line>& lines, table_format format) {
  if (format.separator != 0) return split_by(lines, format.separator);
  // Numbers never hold these two, so they count wherever they divide the rows.
  for (const char separator : {';', '\t'}) {
    sheet candidate = split_by(lines, separator);
    // A tie among tabs is left to the spaces, which include them.
    if (lead(candidate, is_divided) >= (separator == ';' ? 0 : 1)) return candidate;
  }
  sheet by_comma = split_by(lines, ',');
  sheet by_space = split_by(lines, ' ');
  return commas_separate(by_comma, by_space, format) ? std::move(by_comma) : std::move(by_space);
}

}  // namespace

std::size_t row::width() const {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

std::string_view row::cell(std::size_t index) const { return index < cells.size() ? cells[index] : std::string_view(); }

bool row::has_number() const { return std::ranges::any_of(cells, is_number); }

sheet split_rows(std::string_view text, table_format format) {
  sheet result = split_by_best(split_lines(text), format);
  for (const row& each : result.rows) {
    if (each.open_quote) throw table_error(each.line, "a quote is not closed on this line");
  }
  return result;
}

}  // namespace example::detail
