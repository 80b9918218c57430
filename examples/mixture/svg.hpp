// A chart with two labelled axes, as SVG text.
#pragma once

#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace mixture {

/// `text` as XML character data. Control characters and bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string escaped(std::string_view text);

struct axis {
  std::string name;
  double low;
  double high;  ///< Above `low`
};

/// Positions are in the axes' units. A series is a number from 0, and picks the colour.
class chart {
 public:
  struct position {
    double x;
    double y;
  };

  chart(std::string_view title, axis across, axis up);

  void dot(position at, std::size_t series);
  void bar(position low, position high);
  void line(const std::vector<position>& through, std::size_t series);
  void legend(std::string_view text, std::size_t series);

  [[nodiscard]] std::string finish() const;

 private:
  [[nodiscard]] position on_page(position at) const;
  void label(position page, std::string_view text, const char* attributes);

  axis across_;
  axis up_;
  std::ostringstream frame_;
  std::ostringstream marks_;  ///< Clipped to the plot
  int legend_rows_ = 0;
};

}  // namespace mixture
