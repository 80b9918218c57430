// Cuts a stream into lines, which end in LF, CRLF or CR.
#pragma once

#include <istream>
#include <string>
#include <string_view>

namespace example::detail {

struct line {
  std::size_t number = 0;  ///< From 1
  std::string text;
};

/// Overwrites `into` with the line after it, and keeps that line's ending. Returns false at the end.
/// Throws at a NUL byte, and beyond `longest` bytes.
bool read_line(std::istream& in, line& into, std::size_t longest = std::string::npos);

/// Without the ending and a byte-order mark.
[[nodiscard]] std::string_view content_of(const line& whole);

}  // namespace example::detail
