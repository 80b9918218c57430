// The arithmetic of EM for one point or one component. The number of columns is a template
// parameter, so that loops unroll and arrays live in registers.
#pragma once

#include <cfloat>
#include <cmath>
#include <sluice/view.hpp>
#include <stdexcept>
#include <string>

#include "mixture/model.hpp"

#ifdef __CUDA_ARCH__
#define MIXTURE_UNROLL _Pragma("unroll")
#else
#define MIXTURE_UNROLL
#endif

namespace mixture {

using sluice::index_t;
using sluice::view;

/// The least variance that a component may have in a column, given the columns before it. Without
/// one, a component that closes in on a point or a line has a likelihood without bound.
inline constexpr double least_variance = 1e-12;

/// A component that holds less than this many points in all is given up.
inline constexpr double least_mass = 1e-9;

inline constexpr double log_of_two_pi = 1.8378770664093454836;

/// Where entry (i, j) lies in a lower triangle that is stored row by row.
SLUICE_FN constexpr int lower(int i, int j) { return i * (i + 1) / 2 + j; }

template <int D>
struct point {
  double at[D];

  SLUICE_FN static point from(view<const double, 2> columns, index_t i) {
    point x{};
    MIXTURE_UNROLL
    for (int d = 0; d < D; ++d) x.at[d] = columns(d, i);
    return x;
  }
};

/// Weighted sums of offsets from a component's mean. That lies near the next mean, so little cancels.
template <int D>
struct moments {
  double mass = 0;
  double first[D] = {};
  double second[lower(D, 0)] = {};

  SLUICE_FN moments operator+(const moments& other) const {
    moments sum;
    sum.mass = mass + other.mass;
    MIXTURE_UNROLL
    for (int d = 0; d < D; ++d) sum.first[d] = first[d] + other.first[d];
    MIXTURE_UNROLL
    for (int e = 0; e < lower(D, 0); ++e) sum.second[e] = second[e] + other.second[e];
    return sum;
  }
};

template <int D>
struct component {
  double log_peak = 0;  ///< Of the weighted density, at the mean
  double mean[D] = {};
  double factor[lower(D, 0)] = {};  ///< The covariance's Cholesky factor, with reciprocals on the diagonal
  double covariance[lower(D, 0)] = {};
  double weight = 0;
  bool is_flat = false;

  /// The logarithm of the weight times the density.
  [[nodiscard]] SLUICE_FN double log_density(const point<D>& x) const {
    double whitened[D] = {};
    double squares = 0;
    MIXTURE_UNROLL
    for (int i = 0; i < D; ++i) {
      double rest = x.at[i] - mean[i];
      MIXTURE_UNROLL
      for (int j = 0; j < i; ++j) rest -= factor[lower(i, j)] * whitened[j];
      whitened[i] = rest * factor[lower(i, i)];
      squares += whitened[i] * whitened[i];
    }
    return log_peak - squares / 2;
  }

  /// This component's share of a point, at which the whole mixture has the log-density `log_total`.
  [[nodiscard]] SLUICE_FN moments<D> share_of(const point<D>& x, double log_total) const {
    moments<D> share;
    share.mass = std::exp(log_density(x) - log_total);
    MIXTURE_UNROLL
    for (int i = 0; i < D; ++i) {
      share.first[i] = share.mass * (x.at[i] - mean[i]);
      MIXTURE_UNROLL
      for (int j = 0; j <= i; ++j) share.second[lower(i, j)] = share.first[i] * (x.at[j] - mean[j]);
    }
    return share;
  }

  /// Takes on the weight, mean and covariance of its shares of all `count` points.
  SLUICE_FN void move_to(const moments<D>& sums, index_t count) {
    if (sums.mass < least_mass) {
      weight = 0;
      log_peak = -HUGE_VAL;
      return;
    }
    weight = sums.mass / static_cast<double>(count);
    MIXTURE_UNROLL
    for (int i = 0; i < D; ++i) {
      const double shift = sums.first[i] / sums.mass;
      mean[i] += shift;
      MIXTURE_UNROLL
      for (int j = 0; j <= i; ++j) {
        covariance[lower(i, j)] = (sums.second[lower(i, j)] - shift * sums.first[j]) / sums.mass;
      }
    }
    factorise();
  }

  /// Derives `factor` and `log_peak`, and widens the covariance where it is all but singular.
  SLUICE_FN void factorise() {
    is_flat = false;
    log_peak = std::log(weight) - D * log_of_two_pi / 2;
    for (int i = 0; i < D; ++i) {
      double variance = covariance[lower(i, i)];
      for (int j = 0; j < i; ++j) {
        double rest = covariance[lower(i, j)];
        for (int k = 0; k < j; ++k) rest -= factor[lower(i, k)] * factor[lower(j, k)];
        factor[lower(i, j)] = rest * factor[lower(j, j)];
        variance -= factor[lower(i, j)] * factor[lower(i, j)];
      }
      if (variance < least_variance) {
        covariance[lower(i, i)] += least_variance - variance;
        variance = least_variance;
        is_flat = true;
      }
      factor[lower(i, i)] = 1 / std::sqrt(variance);
      log_peak -= std::log(variance) / 2;
    }
  }
};

/// The mixture's log-density at a point: a log-sum-exp in one pass, with one exponential a component.
template <int D>
SLUICE_FN double log_density(view<const component<D>> components, const point<D>& x) {
  double top = std::fmax(components[0].log_density(x), -DBL_MAX);  // Two minus infinities would give NaN
  double sum = 1;
  for (index_t k = 1; k < components.size(); ++k) {
    const double next = components[k].log_density(x);
    const double ratio = std::exp(-std::fabs(next - top));
    sum = next > top ? sum * ratio + 1 : sum + ratio;
    top = next > top ? next : top;
  }
  return top + std::log(sum);
}

template <int D>
std::vector<component<D>> to_components(const model& from) {
  std::vector<component<D>> all;
  for (const gaussian& each : from) {
    component<D>& next = all.emplace_back();
    next.weight = each.weight;
    double* entry = next.covariance;
    for (std::size_t i = 0; i < D; ++i) {
      next.mean[i] = each.mean[i];
      for (std::size_t j = 0; j <= i; ++j) *entry++ = each.covariance[i][j];
    }
    next.factorise();
  }
  return all;
}

template <int D>
model to_model(const std::vector<component<D>>& from) {
  model all;
  for (const component<D>& each : from) {
    gaussian& next = all.emplace_back();
    next.weight = each.weight;
    next.is_flat = each.is_flat;
    const double* entry = each.covariance;
    for (std::size_t i = 0; i < D; ++i) {
      next.mean[i] = each.mean[i];
      for (std::size_t j = 0; j <= i; ++j) next.covariance[i][j] = next.covariance[j][i] = *entry++;
    }
  }
  return all;
}

/// Returns `f(std::integral_constant<int, columns>())`.
template <int D = 1, class F>
auto with_columns(std::size_t columns, const F& f) {
  if (columns == D) return f(std::integral_constant<int, D>());
  if constexpr (D < most_columns) {
    return with_columns<D + 1>(columns, f);
  } else {
    throw std::invalid_argument("cannot fit " + std::to_string(columns) + " columns");
  }
}

}  // namespace mixture
