// The loop over steps and snapshots, whichever way the fields are held.
#pragma once

#include <sluice/buffer.hpp>
#include <sluice/scalar.hpp>

#include "cavity/monitor.hpp"

namespace cavity {

using grid = sluice::buffer<double, 2>;

/// What every solver keeps on the device. All start at rest.
struct fields {
  fields(const sluice::runtime& rt, index_t rows, index_t columns)
      : psi(rt, {rows, columns}), omega(psi.clone()), next_omega(psi.clone()), squares(rt) {}

  grid psi;    ///< The stream function
  grid omega;  ///< The vorticity
  grid next_omega;
  sluice::scalar<double> squares;  ///< The sum of the squares of Poisson's residuals
};

class simulation {
 public:
  virtual void advance(index_t steps) = 0;
  /// Of the whole domain, with its walls.
  [[nodiscard]] virtual grid copy_of_psi() const = 0;
  virtual void copy_sweeps(const sluice::scalar<index_t>& to) const = 0;

 protected:
  ~simulation() = default;
};

/// Does what `solve` promises.
[[nodiscard]] snapshot run_to_the_end(const sluice::runtime& rt, const problem& given, simulation& flow,
                                      const observer& show);

/// The same, with all steps between two snapshots as one `iterate`.
[[nodiscard]] snapshot solve_on_chip(const sluice::runtime& rt, const problem& given, const observer& show);

}  // namespace cavity
