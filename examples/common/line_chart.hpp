// A chart of named lines and markers, whose axes fit them.
#pragma once

#include "common/svg.hpp"

namespace example {

struct series {
  std::string name;  ///< For the legend; empty to stay out of it
  chart::path points;
  std::size_t colour = 0;  ///< As `colour_of` numbers them
  bool as_markers = false;
};

struct chart_labels {
  std::string title;
  std::string across;
  std::string up;
};

/// Leaves out points that are not finite, and breaks a line at them.
[[nodiscard]] chart line_chart(const chart_labels& labels, const std::vector<series>& all, plot_size size = {});

}  // namespace example
