#pragma once

#include <ostream>
#include <sluice/runtime.hpp>

#include "cavity/ghia.hpp"

namespace cavity {

/// Ends with the heading of the progress table.
void print_problem(std::ostream& out, const problem& given);

/// One row, flushed.
void print_progress(std::ostream& out, const snapshot& latest);

void print_result(std::ostream& out, const snapshot& last, const std::vector<reference>& references);

void print_speed(std::ostream& out, sluice::device device, int ranks, const snapshot& last, double seconds);

}  // namespace cavity
