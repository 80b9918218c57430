#include "table/column_reader.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "common/errors.hpp"
#include "common/files.hpp"
#include "table/cell.hpp"
#include "table/separator.hpp"

namespace example {
namespace {

constexpr std::size_t longest_line = std::size_t{1} << 20;
constexpr std::size_t surveyed_lines = 100;
constexpr std::size_t longest_quotation = 40;

/// A spreadsheet's "#N/A" or "#DIV/0!" is a faulty value, and no comment.
std::string_view without_comment(const detail::line& whole) {
  constexpr std::array faults{"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"};
  const std::string_view text = detail::content_of(whole);
  const std::size_t hash = text.find('#');
  const auto is_here = [&](const char* fault) { return text.substr(hash).starts_with(fault); };
  return hash == std::string_view::npos || std::ranges::any_of(faults, is_here) ? text : text.substr(0, hash);
}

bool needs_decimal_comma(std::string_view cell) {
  return detail::to_number(cell, ',') && !detail::to_number(cell, '.');
}

}  // namespace

column_reader::column_reader(const std::string& path, table_format format, std::size_t column)
    : path_(path),
      file_(open_bytes(path)),
      start_(survey(format)),
      usual_width_(usual_cell_count(start_.rows)),
      splitter_(start_.separator),
      is_chosen_(column != 0),
      index_(is_chosen_ ? column - 1 : 0),
      mark_(format.decimal) {
  const auto shows_comma = [&](const detail::row& each) { return needs_decimal_comma(each.cell(index_)); };
  if (mark_ == 0) mark_ = std::ranges::any_of(start_.rows, shows_comma) ? ',' : '.';
}

bool column_reader::next(std::ostream* skipped) {
  while (read_line()) {
    row_ = splitter_.split(line_.number, without_comment(line_));
    if (row_.open_quote) open_quote_line_ = line_.number;
    if (row_.width() > 0 && !is_padding()) {
      if (width_ != 0 || !is_heading()) {
        check_row();
        return true;
      }
      heading_line_ = line_.number;
      heading_width_ = row_.cells.size();
    }
    if (skipped != nullptr) *skipped << line_.text;
  }
  return false;
}

std::optional<double> column_reader::value() const {
  // The other mark may be the true decimal mark, so it cannot pass for one between thousands.
  const std::string_view cell = row_.cell(index_);
  return cell.find(mark_ == '.' ? ',' : '.') == std::string_view::npos ? detail::to_number(cell, mark_) : std::nullopt;
}

void column_reader::refuse_value(std::string_view expected) const {
  const std::string_view cell = row_.cell(index_);
  std::string cause = std::string("'").append(cell.substr(0, longest_quotation)).append("' is not ").append(expected);
  if (!value() && detail::is_number(cell)) {
    cause += mark_ == '.' ? " with a decimal point" : " with a decimal comma";
    cause += " and no mark between thousands; --decimal chooses the mark";
  }
  fail(cause);
}

void column_reader::write_with(double value, std::ostream& out) const {
  std::array<char, 32> digits{};
  char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
  std::replace(digits.data(), end, '.', mark_);
  std::string_view old = splitter_.source_of(index_);
  if (const std::size_t at = old.find(row_.cell(index_)); at != std::string_view::npos) {
    old = old.substr(at, row_.cell(index_).size());  // Its blanks and quotes stay
  }
  const std::string_view text = line_.text;
  const auto first = static_cast<std::size_t>(old.data() - text.data());
  out << text.substr(0, first) << std::string_view(digits.data(), end) << text.substr(first + old.size());
}

bool column_reader::read_line() {
  try {
    return detail::read_line(file_, line_, longest_line);
  } catch (const not_text& failure) {
    refuse(path_, ": ", failure.what(), ", or pass --format raw for 32-bit floats");
  } catch (const table_error& failure) {
    refuse(path_, ": ", failure.what());
  }
}

/// Many rows are asked, so that what the other columns of the first one hold or lack decides nothing.
detail::sheet column_reader::survey(table_format format) {
  std::vector<detail::line> lines;
  const auto finds_number = [&](char separator) {
    return detail::row_splitter(separator).split(0, without_comment(line_)).has_number();
  };
  while (lines.size() < surveyed_lines && read_line()) {
    if (detail::has_digit(line_.text) && std::ranges::any_of(detail::all_separators, finds_number)) {
      lines.push_back({.number = line_.number, .text = std::string(without_comment(line_))});
    }
  }
  file_.seekg(0);
  line_ = {};
  return split_by(lines, format.separator != 0 ? format.separator : separator_beside(format.decimal, lines));
}

/// A spreadsheet's empty row, such as ",,", above a lone column, whatever its separator.
bool column_reader::is_padding() const {
  return width_ == 0 && is_lone() &&
         without_comment(line_).find_first_not_of(detail::all_separators) == std::string_view::npos;
}

/// A first row with a fault must not pass for a heading, which would hide the fault.
bool column_reader::is_heading() const {
  const auto is_value = [](std::string_view cell) {
    const bool starts_as_number = cell.find_first_of("0123456789") == cell.find_first_not_of("+-.,");
    return !cell.empty() && (starts_as_number || detail::is_missing(cell));
  };
  // Above a lone column, the later words of a title may be numbers.
  if (usual_width_ == 1 || (start_.separator == ' ' && !is_chosen_)) return !is_value(row_.cell(0));
  return std::ranges::none_of(row_.cells, is_value);
}

void column_reader::check_row() {
  using std::to_string;
  // Between spaces, a short row does not tell which of its cells is missing.
  const bool may_be_short = is_chosen_ && start_.separator != ' ';
  const std::size_t found = row_.width();
  const bool may_be_one_number = start_.separator == ',' && found == 2;
  if (width_ == 0) {
    width_ = may_be_short ? std::max({found, usual_width_, heading_width_}) : found;
    if (index_ >= width_) fail("there is no column " + to_string(index_ + 1) + ", as the last is " + to_string(width_));
    if (!is_chosen_ && width_ > 1) {
      fail("there are " + to_string(width_) + " columns; pass --channel" +
           (may_be_one_number ? ", or --decimal comma if this is one number" : "") + ", or start a title with '#'");
    }
  }
  if (found > width_ || (found < width_ && !may_be_short)) {
    fail("expected " + to_string(width_) + (width_ == 1 ? " cell" : " cells") + " as in the rows above, found " +
         to_string(found) + (width_ == 1 && may_be_one_number ? "; for decimal commas, pass --decimal comma" : ""));
  }
  if (row_.cell(index_).empty()) fail("column " + to_string(index_ + 1) + " has no value");
}

void column_reader::fail(const std::string& cause) const {
  const bool follows_open_quote = open_quote_line_ != 0 && open_quote_line_ + 1 >= line_.number;
  refuse(path_, ": line ", line_.number, ": ", cause,
         follows_open_quote ? "; a quote is not closed on line " + std::to_string(open_quote_line_) : "");
}

}  // namespace example
