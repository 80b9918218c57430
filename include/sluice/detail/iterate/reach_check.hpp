// Catches a stage that goes further than its declared reach.
#pragma once

#include <sluice/atomic.hpp>

namespace sluice::detail {

struct reach_fault {
  index_t stage;  ///< From 1; 0 while there is no fault
  index_t at[3];
  index_t touched[3];
};

/// What one call of a stage's function may touch.
struct reach_window {
  index_t at[3];
  index_t reach;
  index_t stage;
  reach_fault* fault;

  [[nodiscard]] SLUICE_FN bool admits(const index_t (&touched)[3]) const {
    bool is_near = true;
    for (int d = 0; d < 3; ++d) is_near = is_near && touched[d] - at[d] <= reach && at[d] - touched[d] <= reach;
    if (is_near || compare_exchange(&fault->stage, index_t{0}, stage) != 0) return is_near;
    for (int d = 0; d < 3; ++d) {
      fault->at[d] = at[d];
      fault->touched[d] = touched[d];
    }
    return false;
  }
};

}  // namespace sluice::detail
