#include "mixture/input.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

namespace mixture {
namespace {

void append_scaled(points& data, const example::column& next) {
  // Outside these bounds a covariance in the column's own units could overflow or vanish.
  constexpr double least_scale = 1e-140;
  constexpr double most_scale = 1e140;
  const auto& [name, values] = next;
  if (std::ranges::count(values, values.front()) == std::ssize(values)) {
    throw std::invalid_argument("'" + name + "' never changes, so it has no density; --columns leaves columns out");
  }
  const auto count = static_cast<double>(values.size());
  double offsets = 0;
  for (const double value : values) offsets += value - values.front();
  const double centre = values.front() + offsets / count;
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  const double scale = std::sqrt(squares / count);
  if (std::isnan(scale) || scale < least_scale || scale > most_scale) {
    throw std::invalid_argument("the spread of '" + name + "' is not between 1e-140 and 1e140; give it other units");
  }
  for (const double value : values) data.values.push_back((value - centre) / scale);
  data.centre[data.columns] = centre;
  data.scale[data.columns++] = scale;
}

}  // namespace

std::vector<example::column> make_clouds(std::size_t clouds, std::size_t columns, std::size_t rows) {
  std::vector<example::column> made;
  made.reserve(columns);
  for (std::size_t d = 0; d < columns; ++d)
    made.push_back({std::string("x").append(std::to_string(d + 1)), std::vector<double>(rows)});

  const double radius = 1 + 0.6 * static_cast<double>(clouds);
  std::vector<double> weights(clouds);
  std::vector<coordinates> centres(clouds);
  std::vector<double> tilts(clouds);
  for (std::size_t k = 0; k < clouds; ++k) {
    const double angle = 0.4 + 2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(clouds);
    weights[k] = static_cast<double>(clouds + 2 * k);
    tilts[k] = std::sin(2.5 * angle);
    for (std::size_t d = 0; d < columns; ++d) {
      centres[k][d] = radius * std::cos(angle - static_cast<double>(d) * std::numbers::pi / 2);
    }
  }

  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): runs should be comparable
  std::discrete_distribution<std::size_t> pick_cloud(weights.begin(), weights.end());
  std::normal_distribution<double> noise;
  for (std::size_t i = 0; i < rows; ++i) {
    const std::size_t k = pick_cloud(random);
    double offset = 0;
    for (std::size_t d = 0; d < columns; ++d) {
      offset = tilts[k] * offset + (d == 0 ? 1 : 0.7) * noise(random);
      made[d].values[i] = centres[k][d] + offset;
    }
  }
  return made;
}

points scale_columns(const std::vector<example::column>& columns) {
  if (columns.empty() || columns.size() > most_columns) {
    throw std::invalid_argument("a fit takes 1 to " + std::to_string(most_columns) + " columns, found " +
                                std::to_string(columns.size()) + "; --columns chooses some");
  }
  points data;
  data.rows = columns.front().values.size();
  if (data.rows < 2) throw std::invalid_argument("a fit needs 2 rows, found " + std::to_string(data.rows));
  data.values.reserve(columns.size() * data.rows);
  for (const example::column& each : columns) append_scaled(data, each);
  return data;
}

input load_input(const options& chosen) {
  example::table table;
  if (chosen.file) {
    table = example::read_table(*chosen.file, chosen.format, chosen.columns);
  } else {
    table.columns = make_clouds(chosen.components, chosen.dimensions, chosen.points);
  }
  table.keep(chosen.columns);

  input loaded{.source = chosen.file.value_or("Made-up points"), .names = {}, .labels = table.labels, .data = {}};
  for (const example::column& each : table.columns) loaded.names.push_back(each.name);
  try {
    loaded.data = scale_columns(table.columns);
  } catch (const std::invalid_argument& failure) {
    throw std::invalid_argument(loaded.source + ": " + failure.what());
  }
  return loaded;
}

fit in_original_units(fit scaled, const points& data) {
  for (std::size_t i = 0; i < data.columns; ++i) {
    scaled.log_likelihood -= static_cast<double>(data.rows) * std::log(data.scale[i]);
    for (gaussian& each : scaled.components) {
      each.mean[i] = data.centre[i] + data.scale[i] * each.mean[i];
      for (std::size_t j = 0; j < data.columns; ++j) each.covariance[i][j] *= data.scale[i] * data.scale[j];
    }
  }
  return scaled;
}

}  // namespace mixture
