#include "cavity/monitor.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>

namespace cavity {

monitor::monitor(const problem& given, observer show)
    : time_step_(time_step_of(given)), tolerance_(given.tolerance), show_(std::move(show)) {
  latest_.psi = {given.grid, std::vector<double>(static_cast<std::size_t>(given.grid * given.grid))};
}

bool monitor::take(index_t step, index_t sweeps, std::span<const double> psi) {
  if (latest_.is_steady || diverged_by_) return true;
  // A stream function of 1 would take fluid as fast as the lid across the whole cavity.
  if (!std::ranges::all_of(psi, [](double each) { return std::abs(each) < 1; })) {
    diverged_by_ = step;
    return true;
  }
  double largest = 0;
  for (std::size_t k = 0; k < psi.size(); ++k) largest = std::max(largest, std::abs(psi[k] - latest_.psi.values[k]));
  const double time = time_step_ * static_cast<double>(step);
  const double change = largest / (time - latest_.time);
  latest_ = {.step = step,
             .time = time,
             .sweeps = sweeps,
             .change = change,
             .is_steady = change < tolerance_,
             .psi = {latest_.psi.side, {psi.begin(), psi.end()}}};
  if (show_) show_(latest_);
  return latest_.is_steady;
}

snapshot monitor::result() const {
  if (!diverged_by_) return latest_;
  std::ostringstream text;
  text << "the flow diverged by step " << *diverged_by_ << "; try a --time-step below " << time_step_
       << ", or a larger --grid";
  throw std::runtime_error(text.str());
}

}  // namespace cavity
