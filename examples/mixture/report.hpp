#pragma once

#include <ostream>
#include <sluice/runtime.hpp>

#include "mixture/input.hpp"

namespace mixture {

/// Prints in the table's own units.
void print_fit(std::ostream& out, const input& table, const fit& scaled);
void print_speed(std::ostream& out, sluice::device device, const fit& done);

/// Throws if the two scaled fits to `rows` points differ by more than rounding explains.
void print_comparison(std::ostream& out, std::size_t rows, const fit& ours, const fit& thrust);

}  // namespace mixture
