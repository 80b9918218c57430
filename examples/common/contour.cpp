#include "common/contour.hpp"

#include <array>
#include <cmath>
#include <map>

namespace example {
namespace {

using node = std::pair<index_t, index_t>;  ///< Row and column
using crossing = std::pair<node, node>;    ///< Neighbours, of which only the first is above the level

/// A ring of nodes beyond the walls counts as below every level, and so closes the outlines.
struct landscape {
  const field* heights;
  double level;

  [[nodiscard]] bool holds(node at) const {
    return at.first >= 0 && at.first < heights->side && at.second >= 0 && at.second < heights->side;
  }
  [[nodiscard]] double height(node at) const { return (*heights)(at.first, at.second); }
  [[nodiscard]] bool is_above(node at) const { return holds(at) && height(at) > level; }

  [[nodiscard]] chart::position position_of(const crossing& edge) const {
    const auto& [high, low] = edge;
    const double share = holds(low) ? (height(high) - level) / (height(high) - height(low)) : 0;
    return {std::lerp(heights->place(high.second), heights->place(low.second), share),
            std::lerp(heights->place(high.first), heights->place(low.first), share)};
  }

  /// Going round a square, joins each way down through the level to the next way up. The square
  /// beyond that edge goes along it the other way, and so carries the outline on.
  void join(index_t i, index_t j, std::map<crossing, crossing>& next) const {
    const std::array<node, 4> corners{{{i, j}, {i, j + 1}, {i + 1, j + 1}, {i + 1, j}}};
    const auto corner = [&](std::size_t k) { return corners[k % 4]; };
    for (std::size_t down = 0; down < 4; ++down) {
      if (!is_above(corner(down)) || is_above(corner(down + 1))) continue;
      std::size_t up = down + 2;
      while (!is_above(corner(up))) ++up;
      next[{corner(down), corner(down + 1)}] = {corner(up), corner(up - 1)};
    }
  }
};

}  // namespace

std::vector<chart::path> outlines_above(const field& of, double level) {
  const landscape land{.heights = &of, .level = level};
  std::map<crossing, crossing> next;
  for (index_t i = -1; i < of.side; ++i) {
    for (index_t j = -1; j < of.side; ++j) land.join(i, j, next);
  }
  std::vector<chart::path> outlines;
  while (!next.empty()) {
    chart::path& outline = outlines.emplace_back();
    for (auto link = next.extract(next.begin()); link; link = next.extract(link.mapped())) {
      outline.push_back(land.position_of(link.key()));
    }
    outline.push_back(outline.front());
  }
  return outlines;
}

}  // namespace example
