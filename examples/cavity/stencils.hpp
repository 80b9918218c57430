// The arithmetic for one cell, in second-order differences. Row i lies at y = i h and column j at
// x = j h; the last row is the lid, which moves right at speed 1. The stream function psi is 0 on the
// walls, and gives u = d psi / dy and v = -d psi / dx. The vorticity omega is minus its Laplacian.
//
// Each functor takes the global indices of a cell inside the walls, reads no further than that cell's
// four neighbours, and writes at most that cell.
#pragma once

#include <sluice/view.hpp>

namespace cavity {

using sluice::index_t;
using sluice::view;

/// Some rows of a field, under their indices in the whole grid.
template <class T>
struct band {
  view<T, 2> rows;
  index_t first;

  SLUICE_FN T& operator()(index_t i, index_t j) const { return rows(i - first, j); }
};

/// Carries and spreads the vorticity for one step of Euler's method.
struct transport {
  index_t last;      ///< The index of the lid and of the right wall, which is also 1 / h
  double advection;  ///< dt / 4 h^2
  double diffusion;  ///< dt / Re h^2

  SLUICE_FN void operator()(index_t i, index_t j, band<const double> psi, band<const double> omega,
                            band<double> next) const {
    // A wall's vorticity is not stored: by Thom's formula it follows from psi in the cell beside it.
    const auto cells = static_cast<double>(last);
    const double at_wall = -2 * cells * cells * psi(i, j);
    const double south = i == 1 ? at_wall : omega(i - 1, j);
    const double north = i == last - 1 ? at_wall - 2 * cells : omega(i + 1, j);
    const double west = j == 1 ? at_wall : omega(i, j - 1);
    const double east = j == last - 1 ? at_wall : omega(i, j + 1);
    const double carried =
        (psi(i + 1, j) - psi(i - 1, j)) * (east - west) - (psi(i, j + 1) - psi(i, j - 1)) * (north - south);
    next(i, j) = omega(i, j) - advection * carried + diffusion * (south + north + west + east - 4 * omega(i, j));
  }
};

/// h^2 times the Laplacian of psi plus omega, which is 0 once they agree.
struct residual {
  double h_squared;

  SLUICE_FN double operator()(index_t i, index_t j, view<const double, 2> psi, view<const double, 2> omega) const {
    return psi(i - 1, j) + psi(i + 1, j) + psi(i, j - 1) + psi(i, j + 1) - 4 * psi(i, j) + h_squared * omega(i, j);
  }
};

/// For the `k`th cell inside the fields' outer rows and columns. 32 bits are enough, and divide faster.
struct squared_residual {
  residual error;

  SLUICE_FN double operator()(index_t k, view<const double, 2> psi, view<const double, 2> omega) const {
    const auto cell = static_cast<unsigned>(k);
    const auto width = static_cast<unsigned>(psi.extent(1) - 2);
    const double value = error(1 + cell / width, 1 + cell % width, psi, omega);
    return value * value;
  }
};

/// Half a sweep of over-relaxation. Cells are coloured as on a chessboard, so those that it writes read only the
/// others.
struct relax {
  residual error;
  double factor;   ///< Between 1 and 2
  index_t colour;  ///< 0 or 1

  SLUICE_FN void operator()(index_t i, index_t j, view<double, 2> psi, view<const double, 2> omega) const {
    if (((i + j) & 1) == colour) psi(i, j) += factor / 4 * error(i, j, psi, omega);
  }
};

}  // namespace cavity
