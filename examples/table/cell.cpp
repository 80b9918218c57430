#include "table/cell.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

namespace example::detail {
namespace {

using namespace std::string_view_literals;

constexpr auto digits = "0123456789"sv;
constexpr std::array blanks{" "sv, "\t"sv, "\u00a0"sv, "\u202f"sv};
constexpr std::array currencies{"$"sv, "€"sv, "£"sv, "¥"sv};

bool take_front(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

bool take_back(std::string_view& text, std::string_view suffix) {
  const bool found = text.ends_with(suffix);
  if (found) text.remove_suffix(suffix.size());
  return found;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view run = text.substr(0, text.find_first_not_of(digits));
  text.remove_prefix(run.size());
  return run;
}

std::string_view without_currency(std::string_view text) {
  for (const std::string_view sign : currencies) {
    if (take_front(text, sign) || take_back(text, sign)) return trimmed(text);
  }
  return text;
}

/// Takes the digits before the decimal mark. What follows a faulty group is left in `text`.
std::string take_whole_part(std::string_view& text, char mark) {
  std::string whole(take_digits(text));
  if (whole.empty() || whole.size() > 3 || whole.front() == '0') return whole;
  for (const std::string_view gap : {mark == '.' ? ","sv : "."sv, " "sv, "'"sv, "’"sv, "\u00a0"sv, "\u202f"sv}) {
    if (!text.starts_with(gap)) continue;
    for (std::string_view rest = text; take_front(rest, gap); text = rest) {
      const std::string_view group = take_digits(rest);
      if (group.size() != 3) break;
      whole += group;
    }
    break;
  }
  return whole;
}

}  // namespace

std::string_view trimmed_front(std::string_view text) {
  while (std::ranges::any_of(blanks, [&](std::string_view blank) { return take_front(text, blank); })) {
  }
  return text;
}

std::string_view trimmed(std::string_view text) {
  while (std::ranges::any_of(blanks, [&](std::string_view blank) { return take_back(text, blank); })) {
  }
  return trimmed_front(text);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

bool has_digit(std::string_view text) { return text.find_first_of(digits) != std::string_view::npos; }

bool has_letter(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return std::isalpha(c) != 0; });
}

std::optional<double> to_number(std::string_view cell, char mark) {
  cell = without_currency(cell);
  const bool negative = take_front(cell, "-") || take_front(cell, "\u2212");
  if (!negative) take_front(cell, "+");
  cell = without_currency(cell);

  std::string plain = take_whole_part(cell, mark);
  if (take_front(cell, {&mark, 1})) plain.append(".").append(take_digits(cell));
  if (!cell.empty() && cell.front() != 'e' && cell.front() != 'E') return std::nullopt;
  plain += cell;

  double value = 0;
  const char* end = plain.data() + plain.size();
  const auto [stop, failure] = std::from_chars(plain.data(), end, value);
  if (failure != std::errc{} || stop != end) return std::nullopt;
  return negative ? -value : value;
}

bool is_number(std::string_view cell) { return to_number(cell, '.') || to_number(cell, ','); }

bool is_missing(std::string_view cell) {
  constexpr std::array words{""sv,    "-"sv,    "."sv,    "?"sv,   "na"sv,  "n/a"sv,
                             "nan"sv, "null"sv, "none"sv, "inf"sv, "-inf"sv};
  return cell.starts_with('#') || std::ranges::find(words, lower_case(cell)) != words.end();
}

bool resembles_number(std::string_view cell) {
  if (!has_digit(cell)) return false;
  const std::size_t first = cell.find_first_of(digits);
  const std::string_view core = cell.substr(first, cell.find_last_of(digits) + 1 - first);
  if (core.find_first_not_of("0123456789.,' ") != std::string_view::npos) return false;      // 2024-01-31, 10:30
  if (std::ranges::count(core.substr(0, core.find_first_of(", ")), '.') == 2) return false;  // 31.01.2024
  return !has_letter(cell) || (core.find_first_of(".,") != std::string_view::npos && is_number(core));
}

}  // namespace example::detail
