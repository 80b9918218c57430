#include "cavity/picture.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "common/contour.hpp"
#include "common/line_chart.hpp"

namespace cavity {
namespace {

using example::chart;

constexpr example::plot_size panel{.width = 420, .height = 420};

/// Of the strongest vortex's stream function. Eddies turn the other way, and are far weaker.
constexpr std::array vortex_shares{0.002, 0.02, 0.08, 0.18, 0.3, 0.44, 0.58, 0.72, 0.85, 0.94, 0.99};
constexpr std::array eddy_shares{1e-6, 5e-5, 5e-4, 2e-3, 5e-3, 1e-2, 1.4e-2};

constexpr int speed_bands = 10;

/// From near white at rest to deep blue at the lid's speed.
std::string shade_of(int band) {
  const double depth = std::pow(static_cast<double>(band) / (speed_bands - 1), 0.85);
  const auto channel = [depth](double rest, double lid) {
    return std::to_string(std::lround(std::lerp(rest, lid, depth)));
  };
  return "rgb(" + channel(244, 0) + ',' + channel(249, 98) + ',' + channel(253, 170) + ')';
}

void shade_speed(chart& onto, const velocity& flow) {
  field speed = flow.u;
  std::ranges::transform(flow.u.values, flow.v.values, speed.values.begin(),
                         [](double u, double v) { return std::hypot(u, v); });
  for (int band = 0; band < speed_bands; ++band) {
    onto.area(outlines_above(speed, band == 0 ? -1 : static_cast<double>(band) / speed_bands), shade_of(band));
  }
  for (int band = speed_bands - 1; band >= 0; --band) {
    std::ostringstream text;
    text << "speed > " << static_cast<double>(band) / speed_bands;
    onto.legend(text.str(), shade_of(band));
  }
}

void draw_streamlines(chart& onto, const field& psi) {
  field clockwise = psi;
  for (double& each : clockwise.values) each = -each;
  const double strongest = std::ranges::max(clockwise.values);
  const auto draw = [&](const field& of, const auto& shares, const char* name, const std::string& colour) {
    for (const double share : shares) {
      for (const chart::path& outline : outlines_above(of, share * strongest)) onto.line(outline, colour, 1);
    }
    onto.legend(name, colour, example::symbol::line);
  };
  draw(clockwise, vortex_shares, "clockwise", "#14283c");
  draw(psi, eddy_shares, "anticlockwise", example::colour_of(1));
}

chart draw_centre_lines(const velocity& flow, const std::vector<reference>& references) {
  std::vector<example::series> all;
  for (const component which : {component::u, component::v}) {
    example::series line{.name = which == component::u ? "u at x = 0.5" : "v at y = 0.5",
                         .points = {},
                         .colour = static_cast<std::size_t>(which)};
    for (index_t k = 0; k < flow.u.side; ++k) {
      line.points.push_back({flow.u.place(k), on_centre_line(flow, which, flow.u.place(k))});
    }
    all.push_back(line);
  }
  for (const auto& [which, samples] : references) {
    example::series marks{.name = name_of(which) + ", Ghia et al.",
                          .points = {},
                          .colour = static_cast<std::size_t>(which),
                          .as_markers = true};
    for (const sample& each : samples) marks.points.push_back({each.place, each.speed});
    all.push_back(marks);
  }
  return example::line_chart({.title = "Velocity on the centre lines", .across = "y for u, x for v", .up = "velocity"},
                             all, panel);
}

}  // namespace

std::string draw_flow(const problem& given, const snapshot& last, const std::vector<reference>& references) {
  const velocity flow = velocity_of(last.psi);
  std::ostringstream title;
  title << "Lid-driven cavity at Re " << given.reynolds;
  chart square(title.str(), {"x", 0, 1}, {"y", 0, 1}, panel);
  shade_speed(square, flow);
  draw_streamlines(square, last.psi);

  std::ostringstream caption;
  caption << given.grid << " × " << given.grid << " points, " << (last.is_steady ? "steady" : "not steady")
          << " at time " << last.time << ". The lid moves right.";
  if (!references.empty()) caption << " Markers: " << ghia_credit << '.';
  return example::side_by_side(square, draw_centre_lines(flow, references), caption.str());
}

}  // namespace cavity
