// The points and the mixture, as the host holds them.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace mixture {

/// A team's values must stay under 512 bytes, and the sums for 8 columns take 360.
inline constexpr std::size_t most_columns = 8;

using coordinates = std::array<double, most_columns>;

/// Entries beyond the points' columns are zero.
struct gaussian {
  double weight = 0;  ///< Zero once it has lost all its points
  coordinates mean{};
  std::array<coordinates, most_columns> covariance{};
  bool is_flat = false;  ///< Its points have no spread in some direction, so its covariance was widened

  bool operator==(const gaussian&) const = default;
};

using model = std::vector<gaussian>;

/// Columns scaled to mean 0 and variance 1, so that neither the start nor the tolerances depend on units.
struct points {
  std::size_t columns = 0;
  std::size_t rows = 0;
  std::vector<double> values;  ///< Column after column, so that neighbouring threads load neighbouring values
  coordinates centre{};
  coordinates scale{};

  [[nodiscard]] coordinates row(std::size_t i) const {
    coordinates x{};
    for (std::size_t d = 0; d < columns; ++d) x[d] = values[d * rows + i];
    return x;
  }
};

struct stopping_rule {
  int most_iterations = 500;
  int check_every = 10;
  double tolerance = 1e-10;  ///< For the change in log-likelihood per point from one check to the next
};

struct fit {
  model components;
  double log_likelihood = 0;  ///< Of these components
  int iterations = 0;
  bool has_converged = false;
  double seconds = 0;  ///< Without the upload of the points and a first iteration to warm up
};

}  // namespace mixture
