#include "mixture/start.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>
#include <stdexcept>
#include <string>

namespace mixture {
namespace {

constexpr std::size_t sample_size = 2048;
constexpr int attempts = 8;
constexpr int rounds = 10;
constexpr double least_start_variance = 1e-6;

struct clustering {
  std::vector<coordinates> centres;
  double squares = HUGE_VAL;  ///< Of the distances to the nearest centre
};

double squared_distance(const coordinates& a, const coordinates& b) {
  double sum = 0;
  for (std::size_t d = 0; d < most_columns; ++d) sum += (a[d] - b[d]) * (a[d] - b[d]);
  return sum;
}

/// As in k-means++: a point's chance grows with the square of its distance from the centres so far.
std::vector<coordinates> seed_centres(const std::vector<coordinates>& sample, std::size_t count,
                                      std::mt19937_64& random) {
  std::vector<coordinates> centres{sample[random() % sample.size()]};
  std::vector<double> gaps(sample.size(), HUGE_VAL);
  std::vector<double> running(sample.size());
  while (centres.size() < count) {
    for (std::size_t i = 0; i < sample.size(); ++i)
      gaps[i] = std::min(gaps[i], squared_distance(sample[i], centres.back()));
    std::partial_sum(gaps.begin(), gaps.end(), running.begin());
    // The standard distributions differ from one library to the next.
    const double drawn = std::ldexp(static_cast<double>(random() >> 11U), -53) * running.back();
    const auto chosen = std::upper_bound(running.begin(), running.end() - 1, drawn) - running.begin();
    centres.push_back(sample[static_cast<std::size_t>(chosen)]);
  }
  return centres;
}

/// Moves each centre to the mean of the points nearest to it.
void refine(clustering& found, const std::vector<coordinates>& sample) {
  std::vector<coordinates> sums(found.centres.size());
  std::vector<double> counts(found.centres.size());
  found.squares = 0;
  for (const coordinates& x : sample) {
    const auto nearest = std::ranges::min_element(
        found.centres, {}, [&](const coordinates& centre) { return squared_distance(x, centre); });
    const auto k = static_cast<std::size_t>(nearest - found.centres.begin());
    found.squares += squared_distance(x, *nearest);
    ++counts[k];
    for (std::size_t d = 0; d < most_columns; ++d) sums[k][d] += x[d];
  }
  for (std::size_t k = 0; k < sums.size(); ++k) {
    for (std::size_t d = 0; counts[k] > 0 && d < most_columns; ++d) found.centres[k][d] = sums[k][d] / counts[k];
  }
}

/// A sample with at least `count` different rows, even where nearly all rows are alike.
std::vector<coordinates> varied_sample(const points& data, std::size_t count) {
  std::vector<coordinates> sample = sample_rows(data, sample_size);
  std::set<coordinates> different(sample.begin(), sample.end());
  for (std::size_t i = 0; i < data.rows && different.size() < count; ++i) {
    if (different.insert(data.row(i)).second) sample.push_back(data.row(i));
  }
  if (different.size() < count) {
    throw std::invalid_argument(std::to_string(count) + " components need as many different rows, found " +
                                std::to_string(different.size()) + "; --components asks for fewer");
  }
  return sample;
}

}  // namespace

std::vector<coordinates> sample_rows(const points& data, std::size_t most) {
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): runs must repeat
  std::vector<coordinates> sample(std::min(most, data.rows));
  for (std::size_t i = 0; i < sample.size(); ++i) {
    // One row from each stretch: a fixed stride could fall in step with a pattern in the table.
    const std::size_t first = i * data.rows / sample.size();
    const std::size_t last = (i + 1) * data.rows / sample.size();
    sample[i] = data.row(first + random() % (last - first));
  }
  return sample;
}

model choose_start(const points& data, std::size_t components) {
  const std::vector<coordinates> sample = varied_sample(data, components);
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): runs must repeat
  clustering best;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    clustering found{.centres = seed_centres(sample, components, random)};
    for (int round = 0; round < rounds; ++round) refine(found, sample);
    if (found.squares < best.squares) best = std::move(found);
  }
  std::ranges::sort(best.centres);

  const double variance =
      std::max(least_start_variance, best.squares / static_cast<double>(sample.size() * data.columns));
  model start;
  for (const coordinates& centre : best.centres) {
    start.push_back({.weight = 1 / static_cast<double>(components), .mean = centre});
    for (std::size_t d = 0; d < data.columns; ++d) start.back().covariance[d][d] = variance;
  }
  return start;
}

}  // namespace mixture
