// What the stages of a loop touch, and which of them may run with nothing in between.
#pragma once

#include "features/iterate/swaps.hpp"

namespace sluice::detail {

struct stage_access {
  region data;
  array_facts array;
  std::size_t use = 0;  ///< Among those of all phases, which the condition's follow
  bool writes = false;
  bool is_indexed = false;  ///< An array that is written only at a cell's own index
  bool is_far = false;      ///< It may be read at other indices
  bool is_result = false;
};

/// One stage in one phase.
struct stage_visit {
  const stage_facts* stage;
  std::size_t work;  ///< Its number among the stages that are no swaps
  std::vector<stage_access> accesses;
};

/// Of the stages that do any work.
std::vector<stage_visit> visits_in(const loop_program& program, const swaps& moves, index_t phase);

inline bool conflict(const stage_access& a, const stage_access& b) {
  return (a.writes || b.writes) && overlap(a.data, b.data);
}

/// Whether it matters which comes first for different cells, and not only for the same one.
bool conflict_across_cells(const stage_access& a, const stage_access& b);

/// Whether any stage or swap writes part of `data`.
bool is_changed(const loop_program& program, const region& data);

struct launch_group : stage_group {
  std::vector<const stage_facts*> stages;
};

/// The launches of a step.
std::vector<launch_group> groups_of(const loop_program& program, const swaps& moves, bool fuses);

}  // namespace sluice::detail
