#include "heat/picture.hpp"

#include <algorithm>
#include <cmath>

#include "common/contour.hpp"

namespace heat {
namespace {

constexpr index_t most_points = 200;
constexpr int bands = 10;
constexpr double coldest = 0.01;

double level_of(int band) { return coldest * std::pow(10, band / 4.0); }

/// From pale yellow to deep red.
std::string shade_of(int band) {
  const double depth = static_cast<double>(band) / (bands - 1);
  const auto channel = [](double value) { return std::to_string(std::lround(value)); };
  return "rgb(" + channel(255 - 125 * depth * depth) + ',' + channel(247 * (1 - depth)) + ',' +
         channel(30 + 190 * std::pow(1 - depth, 3)) + ')';
}

/// Each point takes the cell that it lies in.
example::field thinned(const example::field& cells) {
  example::field points{.side = most_points, .values = {}};
  for (index_t i = 0; i < most_points; ++i) {
    for (index_t j = 0; j < most_points; ++j) {
      points.values.push_back(cells(i * cells.side / most_points, j * cells.side / most_points));
    }
  }
  return points;
}

}  // namespace

std::string draw_temperature(const problem& given, const example::field& temperature) {
  std::ostringstream title;
  title << "Temperature at time " << static_cast<double>(given.steps) * time_step << ", on " << given.cells << " × "
        << given.cells << " cells";
  example::chart square(title.str(), {"x", 0, side_length}, {"y", 0, side_length}, {.width = 480, .height = 480});
  const example::field points = thinned(temperature);
  for (int band = 0; band < bands; ++band) {
    std::vector<example::chart::path> outlines = example::outlines_above(points, band == 0 ? -1 : level_of(band));
    for (example::chart::path& outline : outlines) {
      for (example::chart::position& at : outline) at = {at.x * side_length, at.y * side_length};
    }
    square.area(outlines, shade_of(band));
  }
  for (int band = bands - 1; band >= 0; --band) {
    std::ostringstream text;
    text.precision(2);
    text << (band == 0 ? "below " : "above ") << level_of(std::max(band, 1));
    square.legend(text.str(), shade_of(band));
  }
  return square.finish();
}

}  // namespace heat
