// What the merge sorts of both back ends share.
#pragma once

#include <sluice/config.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// The values of a sort that has only keys.
struct no_values {};

/// Neighbouring sorted runs: from `start` up to `middle`, and from there up to `end`.
template <class Index>
struct run_pair {
  Index start;
  Index middle;
  Index end;

  /// The pair that holds `at`, where `count` items lie in runs of `run`.
  [[nodiscard]] SLUICE_FN static run_pair around(Index at, Index run, Index count) {
    const Index first = at - at % (2 * run);
    return {first, count - first < run ? count : first + run, count - first < 2 * run ? count : first + 2 * run};
  }

  /// How far a stable merge has come in the left run when its output has reached `at`.
  template <class T, class Less>
  [[nodiscard]] SLUICE_FN Index left_at(Index at, const T* items, const Less& less) const {
    Index low = at - start > end - middle ? at - (end - middle) : start;
    for (Index high = at < middle ? at : middle; low < high;) {
      const Index probe = low + ((high - low) >> 1);
      if (less(items[right_at(at, probe) - 1], items[probe])) {
        high = probe;
      } else {
        low = probe + 1;
      }
    }
    return low;
  }

  /// The same in the right run.
  [[nodiscard]] SLUICE_FN Index right_at(Index at, Index left) const { return middle + (at - left); }
};

/// Whether a piece of `size` outputs can take just the left run's items from `begin` up to `end`. That
/// fails only for a comparison that is no strict weak order, such as `<` with NaN. Merging the pieces
/// would then lose items, so the runs are left as they are.
template <class Index>
SLUICE_FN bool is_valid_piece(Index begin, Index end, Index size) {
  return begin <= end && end - begin <= size;
}

}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
