#include "table/separator.hpp"

#include <algorithm>

#include "table/cell.hpp"

namespace example::detail {
namespace {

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

/// Whether it cuts a header into the wanted names, and also cuts the rows below. Other columns have no say in that.
bool parts_names(const sheet& candidate, const selection& wanted) {
  const std::optional<std::size_t> header = wanted.find_header(candidate.rows);
  const auto is_cut = [](const row& each) { return each.cells.size() > 1; };
  if (!header || !is_cut(candidate.rows[*header])) return false;
  // Where few rows have tabs, they are blanks like the spaces.
  if (candidate.separator == '\t') return lead(candidate, is_cut) > 0;
  return std::ranges::any_of(std::span(candidate.rows).subspan(*header + 1), is_cut);
}

}  // namespace

sheet split_by_best(std::span<const line> lines, table_format format, const selection& wanted) {
  if (format.separator != 0) return split_by(lines, format.separator);
  if (!wanted.is_all()) {
    for (const char separator : all_separators) {
      if (sheet candidate = split_by(lines, separator); parts_names(candidate, wanted)) return candidate;
    }
  }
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

char separator_beside(char mark, std::span<const line> lines) {
  const bool tabs_only_pad = std::ranges::none_of(lines, [](const line& each) {
    const std::string_view text = each.text;
    return trimmed(text.substr(0, text.find_last_not_of(all_separators) + 1)).find('\t') != std::string_view::npos;
  });
  std::vector<sheet> candidates;
  for (const char separator : all_separators) {
    if (separator == mark || (separator == '\t' && tabs_only_pad)) continue;
    candidates.push_back(split_by(lines, separator));
    if (lead(candidates.back(), is_divided) >= 0) return separator;
  }
  // Most lines hold a lone number, but some may go on.
  for (const sheet& each : candidates) {
    if (std::ranges::any_of(each.rows, is_divided)) return each.separator;
  }
  return ' ';
}

}  // namespace example::detail
