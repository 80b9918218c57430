#pragma once

#include <ostream>
#include <sluice/runtime.hpp>

#include "correlate/study.hpp"

namespace correlate {

void print_input(std::ostream& out, const std::string& source, const example::table& prices);
void print_matrix(std::ostream& out, const example::table& prices, const study& done);
void print_rolling(std::ostream& out, const std::vector<index_t>& windows, const study& done);
void print_speed(std::ostream& out, const sluice::runtime& rt, int threads, const study& done);

}  // namespace correlate
