// The cells near the seams of a periodic grid. A view cannot wrap round, so they take their steps in memory.
#pragma once

#include <sluice/detail/each_index.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// A grid of planes, rows and columns, but for a hole. It has fewer than 2^31 cells.
struct frame {
  unsigned extents[3];
  unsigned hole_first[3];
  unsigned hole_length[3];

  [[nodiscard]] index_t cells() const { return index_t{cells_on(0)} + cells_on(1) + cells_on(2); }

  /// The indices of a cell, in the last `N` dimensions.
  template <int N>
  SLUICE_FN void locate(index_t cell, index_t (&at)[N]) const {
    auto rest = static_cast<unsigned>(cell);
    int side = 3 - N;
    for (int d = 3 - N; d < 2; ++d) {
      if (side == d && rest >= cells_on(d)) rest -= cells_on(side++);
    }
    for (int d = 2; d >= 3 - N; --d) {
      const unsigned offset = d == 3 - N ? rest : rest % length(side, d);
      rest /= length(side, d);
      const bool is_past_the_hole = d == side && offset >= hole_first[d];
      at[d + N - 3] = narrow(offset + (d < side ? hole_first[d] : (is_past_the_hole ? hole_length[d] : 0)));
    }
  }

 private:
  // Side `s` has the cells that first leave the hole in dimension `s`.
  [[nodiscard]] SLUICE_FN unsigned length(int side, int d) const {
    return d < side ? hole_length[d] : extents[d] - (d == side ? hole_length[d] : 0);
  }
  [[nodiscard]] SLUICE_FN unsigned cells_on(int side) const {
    return length(side, 0) * length(side, 1) * length(side, 2);
  }
};

inline namespace SLUICE_DETAIL_COMPILER {

/// A stage, as a function of the cells of a frame.
template <class Body>
struct on_frame {
  Body body;
  frame cells;

  SLUICE_FN void operator()(index_t cell) const {
    index_t at[Body::rank];
    cells.locate(cell, at);
    if (body.covers(at)) body.call(at);
  }
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
