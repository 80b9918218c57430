#include "table/lines.hpp"

#include "table/table.hpp"

namespace example::detail {

bool read_line(std::istream& in, line& into, std::size_t longest) {
  std::streambuf& bytes = *in.rdbuf();
  into.text.clear();
  ++into.number;
  for (int c = bytes.sbumpc(); c != std::char_traits<char>::eof(); c = bytes.sbumpc()) {
    if (c == 0) throw not_text(into.number);
    if (into.text.size() == longest) {
      throw table_error(into.number, "the line is too long; put each value on a line of its own");
    }
    into.text += static_cast<char>(c);
    if (c == '\n' || (c == '\r' && bytes.sgetc() != '\n')) break;
  }
  return !into.text.empty();
}

std::string_view content_of(const line& whole) {
  constexpr std::string_view byte_order_mark = "\ufeff";
  std::string_view text = whole.text;
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  return text.substr(0, text.find_last_not_of("\r\n") + 1);
}

}  // namespace example::detail
