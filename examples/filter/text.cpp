#include "filter/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <vector>

#include "common/cell.hpp"
#include "filter/files.hpp"

namespace filter {
namespace {

using example::detail::trimmed;

constexpr std::size_t longest_line = std::size_t{1} << 20;
constexpr std::size_t longest_quotation = 40;
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// Each cell is a part of `text`, without blanks or quotes. Empty cells at the end are left out.
void split_cells(std::string_view text, char separator, std::vector<std::string_view>& cells) {
  cells.clear();
  bool is_quoted = false;
  std::size_t first = 0;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if (i < text.size()) {
      if (text[i] == '"') is_quoted = !is_quoted;
      if (is_quoted || (text[i] != separator && (separator != ' ' || text[i] != '\t'))) continue;
    }
    std::string_view cell = trimmed(text.substr(first, i - first));
    first = i + 1;
    if (separator == ' ' && cell.empty()) continue;
    if (cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"'))
      cell = trimmed(cell.substr(1, cell.size() - 2));
    cells.push_back(cell);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

/// NaN and infinity count as numbers here. Marks between thousands do not, as they could be decimal marks.
std::optional<double> plain_number(std::string_view cell, char mark) {
  if (mark == ',' && cell.find('.') != std::string_view::npos) return std::nullopt;
  std::string plain(cell.substr(cell.starts_with('+') ? 1 : 0));
  if (plain.starts_with("\u2212")) plain.replace(0, std::string_view("\u2212").size(), "-");
  std::ranges::replace(plain, mark, '.');
  double value = 0;
  const char* end = plain.data() + plain.size();
  const auto [stop, failure] = std::from_chars(plain.data(), end, value);
  return failure == std::errc{} && stop == end ? std::optional(value) : std::nullopt;
}

class line_reader {
 public:
  line_reader(const std::string& path, example::table_format format, index_t column)
      : path_(path),
        file_(open_bytes(path)),
        given_separator_(format.separator),
        mark_(format.decimal != 0 ? format.decimal : '.'),
        column_(static_cast<std::size_t>(column)) {}

  /// Returns false at the end of the file.
  bool next_line() {
    constexpr int end = std::char_traits<char>::eof();
    std::streambuf& bytes = *file_.rdbuf();
    line_.clear();
    ++number_;
    for (int c = bytes.sbumpc(); c != end; c = bytes.sbumpc()) {
      if (c == 0) fail("this is not UTF-8 text; for 32-bit floats, pass --format raw");
      if (line_.size() == longest_line) fail("the line is too long; put each sample on a line of its own");
      line_ += static_cast<char>(c);
      if (c == '\n' || (c == '\r' && bytes.sgetc() != '\n')) break;
    }
    return !line_.empty();
  }

  /// The part of the line that holds its sample, or nothing for a line to skip.
  std::optional<std::string_view> find_cell() {
    const std::string_view text = content();
    if (width_ == 0) separator_ = given_separator_ != 0 ? given_separator_ : separator_in(text);
    split_cells(text, separator_, cells_);
    if (cells_.empty()) return std::nullopt;
    if (width_ == 0 && is_heading()) {
      heading_line_ = number_;
      return std::nullopt;
    }
    if (width_ == 0) take_width();
    if (cells_.size() != width_) {
      fail("expected ", width_, width_ == 1 ? " cell" : " cells", " as in the rows above, found ", cells_.size());
    }
    return cells_[std::max<std::size_t>(column_, 1) - 1];
  }

  /// Reads on to the first sample.
  index_t last_heading_line() {
    while (next_line() && !find_cell()) {
    }
    return heading_line_;
  }

  index_t read(std::span<double> samples) {
    std::size_t count = 0;
    while (count < samples.size() && next_line()) {
      const std::optional<std::string_view> cell = find_cell();
      if (!cell) continue;
      const std::optional<double> value = plain_number(*cell, mark_);
      if (!value || !is_sample(*value)) {
        fail("'", cell->substr(0, longest_quotation), "' is not ", sample_rule,
             !value && plain_number(*cell, ',') ? "; for decimal commas, pass --decimal comma" : "");
      }
      samples[count++] = *value;
    }
    return static_cast<index_t>(count);
  }

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... cause) const {
    refuse(path_, ": line ", number_, ": ", cause...);
  }

  /// With its ending.
  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] char mark() const { return mark_; }

 private:
  /// Without the comment. A spreadsheet's "#N/A" or "#DIV/0!" is a faulty sample, and no comment.
  [[nodiscard]] std::string_view content() const {
    std::string_view text = line_;
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    text = text.substr(0, text.find_first_of("\r\n"));
    const std::size_t hash = text.find('#');
    if (hash == std::string_view::npos) return text;
    constexpr std::array faults{"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"};
    const auto is_here = [&](const char* fault) { return text.substr(hash).starts_with(fault); };
    return std::ranges::any_of(faults, is_here) ? text : text.substr(0, hash);
  }

  [[nodiscard]] char separator_in(std::string_view text) const {
    for (const char each : {';', '\t', ','}) {
      if (each != mark_ && trimmed(text).find(each) != std::string_view::npos) return each;
    }
    return ' ';
  }

  /// A first row with a fault must not pass for a heading, which would hide the fault.
  [[nodiscard]] bool is_heading() const {
    const auto is_value = [](std::string_view cell) {
      const bool starts_as_number = cell.find_first_of("0123456789") == cell.find_first_not_of("+-.,");
      return !cell.empty() && (starts_as_number || example::detail::is_missing(cell));
    };
    // Above a lone column, the later words of a title may be numbers.
    if (separator_ == ' ' && column_ == 0) return !is_value(cells_.front());
    return std::ranges::none_of(cells_, is_value);
  }

  void take_width() {
    width_ = cells_.size();
    if (column_ > width_) fail("there is no column ", column_, ", as the last is ", width_);
    if (column_ != 0 || width_ == 1) return;
    fail("there are ", width_, " columns; pass --channel",
         separator_ == ',' && width_ == 2 ? ", or --decimal comma if this is one number" : "",
         ", or start a title with '#'");
  }

  std::string path_;
  std::ifstream file_;
  char given_separator_;
  char mark_;
  std::size_t column_;
  char separator_ = 0;
  std::size_t width_ = 0;  ///< 0 until the first row of samples
  index_t number_ = 0;
  index_t heading_line_ = 0;
  std::string line_;
  std::vector<std::string_view> cells_;
};

class line_rewriter final : public rewriter {
 public:
  line_rewriter(line_reader old, std::ostream& out) : old_(std::move(old)), out_(out) {}

  void write(std::span<const double> samples) override {
    for (const double value : samples) {
      const std::optional<std::string_view> cell = copy_up_to_sample();
      if (!cell) old_.fail("the file has changed since it was read");
      std::array<char, 32> digits{};
      char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
      std::replace(digits.data(), end, '.', old_.mark());
      const std::string_view line = old_.line();
      const auto first = static_cast<std::size_t>(cell->data() - line.data());
      out_ << line.substr(0, first) << std::string_view(digits.data(), end) << line.substr(first + cell->size());
    }
  }

  index_t finish() override {
    if (copy_up_to_sample()) old_.fail("the file has changed since it was read");
    return 0;
  }

 private:
  std::optional<std::string_view> copy_up_to_sample() {
    while (old_.next_line()) {
      if (const std::optional<std::string_view> cell = old_.find_cell()) return cell;
      out_ << old_.line();
    }
    return std::nullopt;
  }

  line_reader old_;
  std::ostream& out_;
};

}  // namespace

channel text_channel(const std::string& path, double rate, example::table_format format, index_t column) {
  channel opened{.name = path, .rate = rate, .open = {}, .rewrite = {}};
  opened.open = [=] {
    return std::bind_front(&line_reader::read, std::make_shared<line_reader>(path, format, column));
  };
  opened.rewrite = [=](std::ostream& out) {
    return std::make_unique<line_rewriter>(line_reader(path, format, column), out);
  };
  opened.heading_line = line_reader(path, format, column).last_heading_line();
  return opened;
}

}  // namespace filter
