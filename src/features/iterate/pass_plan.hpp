// Cuts the stages of a persistent kernel into passes, with as little waiting between them as their hazards allow.
#pragma once

#include "features/iterate/hazards.hpp"

namespace sluice::detail {

/// The visits of one phase. That of the condition comes last, and has no stage.
using step_visits = std::vector<stage_visit>;

inline bool is_serial(const stage_visit& each) {
  return each.stage == nullptr || (each.stage->may_be_serial && each.stage->items() == 1);
}

/// Whether only the first thread of all makes it, in a meeting.
inline bool is_in_meeting(const stage_visit& by, const stage_access& each) { return each.is_result || is_serial(by); }

/// `plan` has all but its passes. Stages whose accesses are indexed share their slabs.
std::vector<stage_pass> plan_passes(std::vector<step_visits> steps, const persistent_plan& plan);

}  // namespace sluice::detail
