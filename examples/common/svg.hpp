// Charts with two labelled axes, as SVG text.
#pragma once

#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace example {

/// `text` as XML character data. Control characters and bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string escaped(std::string_view text);

/// The colour of a series, which is a number from 0.
[[nodiscard]] std::string colour_of(std::size_t series);

struct axis {
  std::string name;
  double low;
  double high;  ///< Above `low`
};

/// Of the area between the axes, in pixels.
struct plot_size {
  double width = 650;
  double height = 485;
};

/// How a legend shows an entry.
enum class symbol : char { patch, line, marker };

/// Positions are in the axes' units, and colours are as in CSS. Later marks cover earlier ones.
class chart {
 public:
  struct position {
    double x;
    double y;
  };
  using path = std::vector<position>;

  chart(std::string_view title, axis across, axis up, plot_size size = {});

  /// Faint, for clouds of points.
  void dot(position at, std::string_view colour);
  /// A ring, which stands out on a line.
  void marker(position at, std::string_view colour);
  void bar(position low, position high);
  void line(const path& through, std::string_view colour, double width = 2);
  /// Fills what an odd number of the outlines enclose.
  void area(const std::vector<path>& outlines, std::string_view colour);
  void legend(std::string_view text, std::string_view colour, symbol shown = symbol::patch);

  [[nodiscard]] double width() const;
  [[nodiscard]] double height() const;
  [[nodiscard]] std::string finish() const;

 private:
  [[nodiscard]] position on_page(position at) const;
  void label(position page, std::string_view text, const char* attributes);

  axis across_;
  axis up_;
  double right_;
  double bottom_;
  std::ostringstream frame_;
  std::ostringstream marks_;  ///< Clipped to the plot
  int legend_rows_ = 0;
  std::size_t longest_legend_ = 0;
};

/// One picture of two charts, above a caption if there is one.
[[nodiscard]] std::string side_by_side(const chart& first, const chart& second, std::string_view caption = {});

}  // namespace example
