#include "cavity/report.hpp"

#include <algorithm>
#include <iomanip>

#include "common/device_name.hpp"

namespace cavity {
namespace {

constexpr int column_width = 11;

}  // namespace

void print_problem(std::ostream& out, const problem& given) {
  out << "Re " << given.reynolds << " on " << given.grid << " x " << given.grid << " points, time step "
      << time_step_of(given) << "\n\n";
  for (const char* name : {"step", "time", "sweeps", "change"}) out << std::setw(column_width) << name;
  out << '\n';
}

void print_progress(std::ostream& out, const snapshot& latest) {
  const auto cell = std::setw(column_width);
  out << cell << latest.step << std::fixed << std::setprecision(3) << cell << latest.time << cell << latest.sweeps
      << std::scientific << std::setprecision(1) << cell << latest.change << '\n'
      << std::flush;
}

void print_result(std::ostream& out, const snapshot& last, const std::vector<reference>& references) {
  const field& psi = last.psi;
  const index_t centre = std::ranges::min_element(psi.values) - psi.values.begin();
  out << (last.is_steady ? "\nSteady" : "\nNot steady") << " after " << last.step << " steps"
      << (last.is_steady ? "\n" : "; --max-steps allows more\n");
  out << std::fixed << std::setprecision(4) << "Main vortex: stream function "
      << psi(centre / psi.side, centre % psi.side) << " at x = " << psi.place(centre % psi.side)
      << ", y = " << psi.place(centre / psi.side) << '\n';
  if (references.empty()) return;
  out << "Largest difference from " << ghia_credit << ":\n";
  const velocity flow = velocity_of(psi);
  for (const reference& each : references) {
    const sample worst = largest_difference(flow, each);
    out << "  " << name_of(each.which) << ' ' << worst.speed << " at " << (each.which == component::u ? 'y' : 'x')
        << " = " << worst.place << '\n';
  }
}

void print_speed(std::ostream& out, sluice::device device, int ranks, const snapshot& last, double seconds) {
  out << "\nDevice: " << example::device_name(device);
  out << (ranks > 1 ? ", for the first of " + std::to_string(ranks) + " ranks\n" : "\n");
  out << last.step << " steps and " << last.sweeps << " sweeps in " << std::fixed << std::setprecision(3) << seconds
      << " s\n";
}

}  // namespace cavity
