#include "table/rows.hpp"

#include <algorithm>

#include "table/cell.hpp"
#include "table/table.hpp"

namespace example::detail {
namespace {

void keep_cell(void* text, std::size_t size, void* cell) {
  static_cast<std::optional<std::string>*>(cell)->emplace(std::string_view(static_cast<const char*>(text), size));
}

}  // namespace

std::size_t row::width() const {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

std::string_view row::cell(std::size_t index) const { return index < cells.size() ? cells[index] : std::string_view(); }

bool row::has_number() const { return std::ranges::any_of(cells, is_number); }

row_splitter::row_splitter(char separator) : separators_(separator == ' ' ? " \t" : std::string(1, separator)) {
  csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&parser_, static_cast<unsigned char>(separator));
}

row row_splitter::split(std::size_t number, std::string_view text) {
  const bool by_blanks = separators_.front() == ' ';
  if (by_blanks) text = trimmed(text);
  row result{.line = number, .cells = {}};
  sources_.clear();
  while (true) {
    cell_.reset();
    const std::size_t end = take_cell(text, result);
    result.cells.emplace_back(trimmed(cell_.value_or("")));
    sources_.push_back(text.substr(0, end));
    if (end == text.size()) return result;
    text.remove_prefix(by_blanks ? text.find_first_not_of(separators_, end) : end + 1);
  }
}

/// Returns where the first cell ends. The parser does not tell, so it is fed up to one separator at a time.
std::size_t row_splitter::take_cell(std::string_view text, row& into) {
  for (std::size_t first = 0;;) {
    const std::size_t end = std::min(text.find_first_of(separators_, first), text.size());
    const std::string_view piece = first == 0 ? trimmed_front(text.substr(0, end)) : text.substr(first, end - first);
    if (const std::size_t parsed = feed(piece); parsed < piece.size()) {
      // From a stray quote on, the cell is plain text. The parser's lenient mode would run on into the next cells.
      into.stray_quote = true;
      finish();
      cell_ = cell_.value_or("").append(piece.substr(piece.find_last_not_of(" \t", parsed - 1) + 1));
      return end;
    }
    if (end == text.size()) {
      into.open_quote = !finish();
      if (into.open_quote && feed("\"") == 1) finish();
      return end;
    }
    csv_set_delim(&parser_, static_cast<unsigned char>(text[end]));
    feed(text.substr(end, 1));
    if (cell_) return end;
    first = end + 1;
  }
}

/// Returns how many bytes the parser took.
std::size_t row_splitter::feed(std::string_view text) {
  const std::size_t parsed = csv_parse(&parser_, text.data(), text.size(), keep_cell, nullptr, &cell_);
  if (csv_error(&parser_) > CSV_EPARSE) throw std::bad_alloc();
  return parsed;
}

/// Ends the cell, or returns false inside quotes.
bool row_splitter::finish() { return csv_fini(&parser_, keep_cell, nullptr, &cell_) == 0; }

sheet split_by(std::span<const line> lines, char separator) {
  row_splitter splitter(separator);
  sheet result{.separator = separator, .rows = {}};
  for (const auto& [number, text] : lines) {
    row cut = splitter.split(number, text);
    if (cut.width() > 0 || cut.open_quote) result.rows.push_back(std::move(cut));
  }
  return result;
}

void join_quoted_lines(sheet& split, std::span<const line> lines) {
  constexpr std::ptrdiff_t most_lines = 100;  // In a row; each one that is added has the row cut again
  row_splitter splitter(split.separator);
  std::vector<row> joined;
  std::size_t last_taken = 0;
  for (row& each : split.rows) {
    if (each.line <= last_taken) continue;
    if (each.open_quote) {
      const auto first = std::ranges::lower_bound(lines, each.line, {}, &line::number);
      auto last = std::next(first);
      for (std::string text = first->text; each.open_quote && last != lines.end() && last - first < most_lines;
           ++last) {
        each = splitter.split(each.line, text.append(" ").append(last->text));
      }
      // Two faulty quotes must not make one row of several.
      const auto is_whole_row = [&](const line& part) {
        return has_digit(part.text) && std::ranges::count(part.text, split.separator) + 1 >= std::ssize(each.cells);
      };
      if (each.open_quote || each.stray_quote || std::count_if(first, last, is_whole_row) > 1) {
        throw table_error(each.line, "a quote is not closed");
      }
      last_taken = std::prev(last)->number;
    }
    if (each.width() > 0) joined.push_back(std::move(each));
  }
  split.rows = std::move(joined);
}

std::size_t usual_cell_count(std::span<const row> rows) {
  std::vector<std::size_t> counts;
  for (const row& each : rows) counts.push_back(each.cells.size());
  std::ranges::sort(counts);
  return counts.empty() ? 0 : counts[counts.size() / 2];
}

}  // namespace example::detail
