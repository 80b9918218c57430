#include "common/line_chart.hpp"

#include <algorithm>
#include <cmath>

namespace example {
namespace {

bool is_finite(chart::position at) { return std::isfinite(at.x) && std::isfinite(at.y); }

axis fitted(const std::string& name, const std::vector<series>& all, double chart::position::* coordinate) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const series& each : all) {
    for (const chart::position& at : each.points) {
      if (!is_finite(at)) continue;
      low = std::min(low, at.*coordinate);
      high = std::max(high, at.*coordinate);
    }
  }
  if (low > high) return {name, 0, 1};
  const double margin = 0.03 * (low < high ? high - low : std::max(1.0, std::abs(low)));
  return {name, low - margin, high + margin};
}

void draw(chart& onto, const series& shown) {
  const std::string colour = colour_of(shown.colour);
  for (auto first = shown.points.begin(); first != shown.points.end();) {
    const auto last = std::find_if_not(first, shown.points.end(), is_finite);
    if (shown.as_markers) {
      std::for_each(first, last, [&](chart::position at) { onto.marker(at, colour); });
    } else if (first != last) {
      onto.line(chart::path(first, last), colour);
    }
    first = std::find_if(last, shown.points.end(), is_finite);
  }
  if (!shown.name.empty()) onto.legend(shown.name, colour, shown.as_markers ? symbol::marker : symbol::line);
}

}  // namespace

chart line_chart(const chart_labels& labels, const std::vector<series>& all, plot_size size) {
  chart drawn(labels.title, fitted(labels.across, all, &chart::position::x),
              fitted(labels.up, all, &chart::position::y), size);
  for (const series& each : all) draw(drawn, each);
  return drawn;
}

}  // namespace example
