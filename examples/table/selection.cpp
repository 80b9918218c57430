#include "table/selection.hpp"

#include <algorithm>
#include <charconv>

#include "table/cell.hpp"

namespace example::detail {

std::string name_by_place(std::size_t index) { return "column " + std::to_string(index + 1); }

selection::selection(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    std::size_t number = 0;
    std::from_chars(name.data() + (name.find(' ') + 1), name.data() + name.size(), number);
    if (number > 0 && name == name_by_place(number - 1)) {
      places_.push_back(number - 1);
    } else {
      names_.push_back(name);
    }
  }
}

std::optional<std::size_t> selection::find_header(std::span<const row> rows) const {
  if (names_.empty()) return std::nullopt;
  std::optional<std::size_t> header;
  // A title may have the names, too.
  for (std::size_t r = 0; r < rows.size(); ++r) {
    if (header && has_values(rows[r], rows[*header])) break;
    if (is_named_in(rows[r])) header = r;
  }
  if (!header) return std::nullopt;
  const auto is_data = [&, &names = rows[*header]](const row& each) { return has_values(each, names); };
  return std::ranges::any_of(rows.first(*header), is_data) ? std::nullopt : header;
}

bool selection::is_named_in(const row& each) const {
  return std::ranges::all_of(names_, [&](const std::string& name) { return std::ranges::count(each.cells, name) > 0; });
}

bool selection::has_values(const row& each, const row& header) const {
  return std::ranges::all_of(names_, [&](const std::string& name) {
    return is_number(each.cell(static_cast<std::size_t>(std::ranges::find(header.cells, name) - header.cells.begin())));
  });
}

}  // namespace example::detail
