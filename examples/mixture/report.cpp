#include "mixture/report.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "common/device_name.hpp"

namespace mixture {
namespace {

constexpr int decimals = 6;
constexpr int number_width = 16;

/// Fixed notation, unless that would hide the digits or overrun the column.
void print_number(std::ostream& out, double value) {
  const double size = std::abs(value);
  out << ' ' << ((size > 0 && size < 1e-3) || size >= 1e8 ? std::scientific : std::fixed) << std::setprecision(decimals)
      << std::setw(number_width) << value;
}

void print_component(std::ostream& out, const std::vector<std::string>& names, const gaussian& shown) {
  const auto width = static_cast<int>(std::ranges::max(names, {}, [](const auto& name) { return name.size(); }).size());
  out << "  " << std::setw(width) << "" << ' ' << std::setw(number_width) << "mean" << ' ' << std::setw(number_width)
      << "covariance" << '\n';
  for (std::size_t i = 0; i < names.size(); ++i) {
    out << "  " << std::left << std::setw(width) << names[i] << std::right;
    print_number(out, shown.mean[i]);
    for (std::size_t j = 0; j < names.size(); ++j) print_number(out, shown.covariance[i][j]);
    out << '\n';
  }
  if (shown.is_flat) {
    out << "  Degenerate: its points have no spread in some direction. The covariance is held at a floor,\n"
           "  on which the log-likelihood depends. Fewer components or columns may help.\n";
  }
}

void print_time(std::ostream& out, const char* name, const fit& done) {
  const double milliseconds = done.seconds * 1000;
  out << name << ": " << done.iterations << " iterations in " << std::fixed << std::setprecision(3) << milliseconds
      << " ms, " << milliseconds / done.iterations << " ms each\n";
}

/// NaN if either fit holds one.
double largest_difference(std::size_t rows, const fit& a, const fit& b) {
  double largest = std::abs(a.log_likelihood - b.log_likelihood) / static_cast<double>(rows);
  const auto compare = [&largest](double x, double y) {
    if (const double gap = std::abs(x - y); std::isnan(gap) || gap > largest) largest = gap;
  };
  for (std::size_t k = 0; k < a.components.size(); ++k) {
    const gaussian& x = a.components[k];
    const gaussian& y = b.components.at(k);
    compare(x.weight, y.weight);
    for (std::size_t i = 0; i < most_columns; ++i) {
      compare(x.mean[i], y.mean[i]);
      for (std::size_t j = 0; j < most_columns; ++j) compare(x.covariance[i][j], y.covariance[i][j]);
    }
  }
  return largest;
}

}  // namespace

void print_fit(std::ostream& out, const input& table, const fit& scaled) {
  const fit done = in_original_units(scaled, table.data);
  out << table.source << ": " << table.data.rows << " rows of " << table.data.columns
      << (table.data.columns == 1 ? " column\n" : " columns\n");
  for (const std::string& name : table.labels) out << "Left out as labels: " << name << '\n';
  out << "Log-likelihood " << std::fixed << std::setprecision(3) << done.log_likelihood << " after " << done.iterations
      << " iterations" << (done.has_converged ? "\n" : ", not converged; --max-iterations allows more\n");
  int number = 0;
  for (const gaussian& each : done.components) {
    out << "\nComponent " << ++number << ", weight " << std::fixed << std::setprecision(decimals) << each.weight
        << '\n';
    if (each.weight > 0) {
      print_component(out, table.names, each);
    } else {
      out << "  Empty: the other components took all its points.\n";
    }
  }
}

void print_speed(std::ostream& out, sluice::device device, const fit& done) {
  out << "\nDevice: " << example::device_name(device) << '\n';
  print_time(out, "Sluice", done);
}

void print_comparison(std::ostream& out, std::size_t rows, const fit& ours, const fit& thrust) {
  constexpr double allowed = 1e-6;
  const double difference = largest_difference(rows, ours, thrust);
  std::ostringstream amount;
  amount << std::setprecision(2) << difference;
  if (std::isnan(difference) || difference > allowed) {
    throw std::runtime_error("the fits of Sluice and Thrust differ by " + amount.str());
  }
  print_time(out, "Thrust", thrust);
  out << "The fits agree to " << amount.str() << "; Thrust takes " << std::setprecision(2)
      << thrust.seconds / ours.seconds << " times as long\n";
}

}  // namespace mixture
