// Judges the snapshots of a run: whether it goes on, is steady or has diverged.
#pragma once

#include <functional>
#include <span>

#include "cavity/flow.hpp"

namespace cavity {

using observer = std::function<void(const snapshot&)>;

/// For one thread at a time.
class monitor {
 public:
  monitor(const problem& given, observer show);

  /// Shows the snapshot, and returns whether the run is over. From then on it ignores snapshots, so
  /// the result does not depend on how far the solver has run ahead.
  bool take(index_t step, index_t sweeps, std::span<const double> psi);

  /// The last snapshot shown. Throws if the run has diverged.
  [[nodiscard]] snapshot result() const;

 private:
  double time_step_;
  double tolerance_;
  observer show_;
  snapshot latest_;
  std::optional<index_t> diverged_by_;
};

}  // namespace cavity
