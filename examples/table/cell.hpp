// What the text of one cell holds.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace example::detail {

/// Without spaces, tabs and no-break spaces at either end.
[[nodiscard]] std::string_view trimmed(std::string_view text);
[[nodiscard]] std::string_view trimmed_front(std::string_view text);
[[nodiscard]] std::string lower_case(std::string_view text);
[[nodiscard]] bool has_digit(std::string_view text);
[[nodiscard]] bool has_letter(std::string_view text);

/// The finite number that the whole cell spells with the decimal mark '.' or ','. It may have a
/// currency sign, and thousands set off by the other mark, a space or an apostrophe.
[[nodiscard]] std::optional<double> to_number(std::string_view cell, char mark);

/// Whether it is a number with either mark.
[[nodiscard]] bool is_number(std::string_view cell);

/// Whether it is empty or stands for no value, as "NA" and "#DIV/0!" do.
[[nodiscard]] bool is_missing(std::string_view cell);

/// Whether it looks more like an amount ("5%", "1.5 kg", "(3)", "1 2") than like a date or a name.
[[nodiscard]] bool resembles_number(std::string_view cell);

}  // namespace example::detail
