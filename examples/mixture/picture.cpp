#include "mixture/picture.hpp"

#include <algorithm>
#include <iomanip>
#include <numbers>

#include "common/svg.hpp"
#include "mixture/gaussian.hpp"
#include "mixture/start.hpp"

namespace mixture {
namespace {

using example::axis;
using example::chart;
using example::colour_of;

constexpr std::size_t most_dots = 3000;
constexpr int curve_steps = 120;

struct dot {
  chart::position at;  ///< In the table's units
  std::size_t owner;   ///< The likeliest component, by all columns
};

template <int D>
std::vector<dot> sample_dots(const points& data, const model& scaled) {
  const std::vector<component<D>> components = to_components<D>(scaled);
  std::vector<dot> dots;
  for (const coordinates& row : sample_rows(data, most_dots)) {
    point<D> x{};
    std::copy_n(row.begin(), D, x.at);
    const auto owner = std::ranges::max_element(components, {}, [&](const auto& each) { return each.log_density(x); });
    dots.push_back({{data.centre[0] + data.scale[0] * row[0], data.centre[1] + data.scale[1] * row[1]},
                    static_cast<std::size_t>(owner - components.begin())});
  }
  return dots;
}

/// Spans the dots and two standard deviations of every component.
axis axis_for(const input& table, std::size_t d, const std::vector<dot>& dots, const model& components) {
  std::vector<double> shown;
  shown.reserve(dots.size() + 2 * components.size());
  for (const dot& each : dots) shown.push_back(d == 0 ? each.at.x : each.at.y);
  for (const gaussian& each : components) {
    const double reach = 2 * std::sqrt(each.covariance[d][d]);
    if (each.weight > 0) shown.insert(shown.end(), {each.mean[d] - reach, each.mean[d] + reach});
  }
  const auto [low, high] = std::ranges::minmax(shown);
  const double margin = 0.04 * std::max(high - low, table.data.scale[d]);
  return {table.names[d], low - margin, high + margin};
}

/// A circle, mapped by the Cholesky factor of the first two columns' covariance.
std::vector<chart::position> ellipse(const gaussian& of, double deviations) {
  const double across = std::sqrt(of.covariance[0][0]);
  const double shear = of.covariance[1][0] / across;
  const double up = std::sqrt(std::max(0.0, of.covariance[1][1] - shear * shear));
  std::vector<chart::position> outline;
  for (int step = 0; step <= curve_steps; ++step) {
    const double u = deviations * std::cos(2 * std::numbers::pi * step / curve_steps);
    const double v = deviations * std::sin(2 * std::numbers::pi * step / curve_steps);
    outline.push_back({of.mean[0] + across * u, of.mean[1] + shear * u + up * v});
  }
  return outline;
}

double peak_of(const gaussian& of) { return of.weight / std::sqrt(2 * std::numbers::pi * of.covariance[0][0]); }

std::vector<chart::position> bell(const gaussian& of) {
  std::vector<chart::position> curve;
  for (int step = 0; step <= curve_steps; ++step) {
    const double z = 8.0 * step / curve_steps - 4;
    curve.push_back({of.mean[0] + z * std::sqrt(of.covariance[0][0]), peak_of(of) * std::exp(-z * z / 2)});
  }
  return curve;
}

chart draw_plane(const std::string& title, const input& table, const std::vector<dot>& dots, const model& components) {
  chart drawn(title, axis_for(table, 0, dots, components), axis_for(table, 1, dots, components));
  for (const dot& each : dots) drawn.dot(each.at, colour_of(each.owner));
  for (std::size_t k = 0; k < components.size(); ++k) {
    if (components[k].weight == 0) continue;
    for (const double deviations : {1.0, 2.0}) drawn.line(ellipse(components[k], deviations), colour_of(k));
  }
  return drawn;
}

chart draw_line(const std::string& title, const input& table, const std::vector<dot>& dots, const model& components) {
  const points& data = table.data;
  const axis across = axis_for(table, 0, dots, components);
  const double bins = std::clamp(std::round(2 * std::sqrt(static_cast<double>(data.rows))), 8.0, 80.0);
  const double width = (across.high - across.low) / bins;
  std::vector<double> densities(static_cast<std::size_t>(bins));
  for (const double value : data.values) {
    const double bin = (data.centre[0] + data.scale[0] * value - across.low) / width;
    if (bin >= 0 && bin < bins)
      densities[static_cast<std::size_t>(bin)] += 1 / (width * static_cast<double>(data.rows));
  }
  double highest = std::ranges::max(densities);
  for (const gaussian& each : components) {
    if (!each.is_flat) highest = std::max(highest, peak_of(each));  // A spike would dwarf all else
  }

  chart drawn(title, across, {"density", -0.06 * highest, 1.05 * highest});
  for (std::size_t bin = 0; bin < densities.size(); ++bin) {
    const double from = across.low + width * static_cast<double>(bin);
    drawn.bar({from, 0}, {from + width, densities[bin]});
  }
  for (const dot& each : dots) drawn.dot({each.at.x, -0.03 * highest}, colour_of(each.owner));
  for (std::size_t k = 0; k < components.size(); ++k) {
    if (components[k].weight > 0) drawn.line(bell(components[k]), colour_of(k));
  }
  return drawn;
}

}  // namespace

std::string draw_fit(const input& table, const fit& scaled) {
  const points& data = table.data;
  const std::vector<dot> dots =
      with_columns(data.columns, [&](auto d) { return sample_dots<decltype(d)::value>(data, scaled.components); });
  const model components = in_original_units(scaled, data).components;

  std::string title = "Gaussian mixture of " + std::to_string(data.rows) + " points";
  if (dots.size() < data.rows) title += " (" + std::to_string(dots.size()) + " shown)";
  if (data.columns > 1) title += "; ellipses at 1 and 2 standard deviations";
  chart drawn = (data.columns > 1 ? draw_plane : draw_line)(title, table, dots, components);
  for (std::size_t k = 0; k < components.size(); ++k) {
    std::ostringstream text;
    text << k + 1 << ": weight " << std::fixed << std::setprecision(3) << components[k].weight;
    drawn.legend(text.str(), colour_of(k));
  }
  return drawn.finish();
}

}  // namespace mixture
