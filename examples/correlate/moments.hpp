// The sums behind a correlation. They are taken about the means, so that nothing cancels.
#pragma once

#include <cmath>
#include <sluice/view.hpp>

namespace correlate {

using sluice::index_t;
using sluice::view;

struct point {
  double x;
  double y;
};

/// Log returns that deviate by less than this differ only by rounding.
inline constexpr double least_deviation = 1e-12;

struct moments {
  double count = 0;
  point mean{};
  double xx = 0;
  double yy = 0;
  double xy = 0;

  /// Of the points from `first` up to `last`, which are at least one.
  SLUICE_FN static moments of(view<const point> points, index_t first, index_t last) {
    moments m;
    m.count = static_cast<double>(last - first);
    for (index_t i = first; i < last; ++i) m.mean = {.x = m.mean.x + points[i].x, .y = m.mean.y + points[i].y};
    m.mean = {.x = m.mean.x / m.count, .y = m.mean.y / m.count};
    for (index_t i = first; i < last; ++i) {
      const double dx = points[i].x - m.mean.x;
      const double dy = points[i].y - m.mean.y;
      m.xx += dx * dx;
      m.yy += dy * dy;
      m.xy += dx * dy;
    }
    return m;
  }

  /// Takes in further points, by the pairwise update of Chan, Golub and LeVeque.
  SLUICE_FN void merge(const moments& other) {
    const double share = other.count / (count + other.count);
    const double dx = other.mean.x - mean.x;
    const double dy = other.mean.y - mean.y;
    xx += other.xx + dx * dx * count * share;
    yy += other.yy + dy * dy * count * share;
    xy += other.xy + dx * dy * count * share;
    mean = {.x = mean.x + dx * share, .y = mean.y + dy * share};
    count += other.count;
  }

  [[nodiscard]] SLUICE_FN bool x_varies() const { return xx > count * least_deviation * least_deviation; }
  [[nodiscard]] SLUICE_FN bool y_varies() const { return yy > count * least_deviation * least_deviation; }

  /// NaN unless both vary.
  [[nodiscard]] SLUICE_FN double correlation() const {
    return x_varies() && y_varies() ? xy / std::sqrt(xx * yy) : static_cast<double>(NAN);
  }
};

}  // namespace correlate
