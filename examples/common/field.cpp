#include "common/field.hpp"

#include <algorithm>
#include <cmath>

namespace example {

double field::at(double x, double y) const {
  const auto cells = static_cast<double>(side - 1);
  const index_t i = std::min(static_cast<index_t>(y * cells), side - 2);
  const index_t j = std::min(static_cast<index_t>(x * cells), side - 2);
  const auto along = [&](index_t row) {
    return std::lerp((*this)(row, j), (*this)(row, j + 1), x * cells - static_cast<double>(j));
  };
  return std::lerp(along(i), along(i + 1), y * cells - static_cast<double>(i));
}

}  // namespace example
