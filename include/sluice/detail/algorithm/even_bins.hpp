// Finds a number's bin in a histogram.
#pragma once

#include <cmath>
#include <sluice/detail/algorithm/number.hpp>
#include <sluice/detail/site.hpp>

namespace sluice::detail {

/// Bins of equal width, with the edges and the rounding of NumPy: for floats the edges are floats, and
/// integers count as the nearest doubles. Where edges would overflow or coincide, which NumPy refuses,
/// they are doubles, or else are not rounded at all.
template <number T>
class even_bins {
 public:
  /// The bounds must be finite, with `low < high`.
  even_bins(index_t bins, double low, double high)
      : count(bins), low_(low), high_(high), scale_(scale_for(high - low)) {
    const double width = high * scale_ - low * scale_;
    step_ = width / static_cast<double>(count);
    per_unit_ = static_cast<double>(count) / width;
    if (is_float && has_distinct_edges<float>()) {
      edges_ = precision::of_float;
    } else if (has_distinct_edges<double>()) {
      edges_ = precision::of_double;
    }
  }

  /// Whether the edges are NumPy's, and need no scaling.
  [[nodiscard]] bool are_usual() const {
    return scale_ == 1 && edges_ == (is_float ? precision::of_float : precision::of_double);
  }

  /// -1 for what lies outside, and for NaN. The other cases would cost the usual one registers.
  template <bool AreUsual>
  [[nodiscard]] SLUICE_FN index_t of(T item) const {
    if constexpr (!AreUsual) {
      return edges_ == precision::exact ? without_edges(wide(item)) : among_edges<double, true>(wide(item));
    } else if constexpr (is_float) {
      return among_edges<float, false>(static_cast<float>(item));
    } else {
      return among_edges<double, false>(wide(item));
    }
  }

  index_t count;

 private:
  enum class precision : std::uint8_t { of_float, of_double, exact };
  static constexpr bool is_float = floating<T> && sizeof(T) <= sizeof(float);
  using wide_type = std::conditional_t<floating<T> && (sizeof(T) > sizeof(double)), T, double>;

  [[nodiscard]] SLUICE_FN static wide_type wide(T item) { return static_cast<wide_type>(detail::widened(item)); }

  /// A power of two that keeps the width, and the bins in a unit of it, from overflowing.
  static double scale_for(double width) { return std::isinf(width) ? 0.25 : (width < 0x1p-900 ? 0x1p200 : 1); }

  template <std::floating_point Edge>
  [[nodiscard]] bool has_distinct_edges() const {
    const double reach = std::fmax(std::fabs(low_), std::fabs(high_));
    if (reach > std::numeric_limits<Edge>::max()) return false;
    const auto farthest = static_cast<Edge>(reach);
    const double spacing =
        std::fmax(farthest - std::nextafter(farthest, Edge{0}), std::numeric_limits<Edge>::denorm_min());
    return step_ >= spacing * scale_ || (count == 1 && static_cast<Edge>(low_) < static_cast<Edge>(high_));
  }

  template <std::floating_point Edge, bool IsScaled>
  [[nodiscard]] SLUICE_FN Edge edge(index_t k) const {
    // Not fused with the addition, so that both back ends agree.
#ifdef __CUDA_ARCH__
    const double offset = __dmul_rn(static_cast<double>(k), step_);
#else
    const volatile double offset = static_cast<double>(k) * step_;
#endif
    return static_cast<Edge>(IsScaled ? (offset + low_ * scale_) * unscale_ : offset + low_);
  }

  template <std::floating_point Edge, bool IsScaled, class Value>
  [[nodiscard]] SLUICE_FN index_t among_edges(Value value) const {
    if (!(value >= static_cast<Edge>(low_) && value <= static_cast<Edge>(high_))) return -1;
    const auto near = static_cast<double>(value);
    const double from_low = IsScaled ? near * scale_ - low_ * scale_ : near - low_;
    const index_t guess = greatest(0, least(count - 1, static_cast<index_t>(from_low * per_unit_)));
    if (value < edge<Edge, IsScaled>(guess)) return guess - 1;
    return guess + 1 < count && value >= edge<Edge, IsScaled>(guess + 1) ? guess + 1 : guess;
  }

  /// In so narrow a range the differences are exact.
  [[nodiscard]] SLUICE_FN index_t without_edges(wide_type value) const {
    if (!(value >= low_ && value <= high_)) return -1;
    const wide_type scaled = (value * scale_ - low_ * scale_) * static_cast<double>(count);
    return least(count - 1, static_cast<index_t>(scaled / (high_ * scale_ - low_ * scale_)));
  }

  double low_;
  double high_;
  double scale_;  ///< 1 wherever the edges are floats
  double unscale_ = 1 / scale_;
  double step_ = 0;  ///< Scaled
  double per_unit_ = 0;
  precision edges_ = precision::exact;
};

}  // namespace sluice::detail
