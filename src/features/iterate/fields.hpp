// The arrays of a loop that tiles can hold.
#pragma once

#include "features/iterate/swaps.hpp"

namespace sluice::detail {

/// For each use, whether it is an array that its stage's reach holds for.
std::vector<char> covered_by_reaches(const loop_program& program);

struct field {
  region data;
  array_facts array;
  bool is_changed = false;
};

class field_list {
 public:
  /// Empty unless all that the loop changes is whole arrays, which every stage sees in the same way. Those come first,
  /// and then as many as may be of the arrays that local stages only read.
  field_list(const loop_program& program, const swaps& moves);

  /// The number of the field that holds this data, which the loop changes.
  [[nodiscard]] std::size_t number_of(const region& data) const;

  std::vector<field> all;
  std::vector<int> numbers;  ///< Of the field for each use in each phase, or -1
  bool has_other_arrays = false;

 private:
  [[nodiscard]] int find(const region& data, const array_facts& array) const;
  [[nodiscard]] bool holds_all_changes(const loop_program& program, const swaps& moves) const;
};

}  // namespace sluice::detail
