#include "correlate/report.hpp"

#include <algorithm>
#include <iomanip>

#include "common/device_name.hpp"

namespace correlate {
namespace {

constexpr int decimals = 6;
constexpr int number_width = 11;

void print_number(std::ostream& out, int width, double value) {
  out << std::setw(width);
  if (std::isfinite(value)) {
    out << std::fixed << std::setprecision(decimals) << value;
  } else {
    out << "n/a";
  }
}

}  // namespace

void print_input(std::ostream& out, const std::string& source, const example::table& prices) {
  out << source << ": " << prices.rows() << " rows of " << prices.columns.size() << " prices\n";
  for (const std::string& name : prices.labels) out << "Left out as labels: " << name << '\n';
}

void print_matrix(std::ostream& out, const example::table& prices, const study& done) {
  const std::size_t n = prices.columns.size();
  std::vector matrix(n, std::vector<double>(n, std::numeric_limits<double>::quiet_NaN()));
  for (const finding& found : done.findings) {
    matrix[found.x][found.y] = matrix[found.y][found.x] = found.full_period.correlation();
    if (found.full_period.x_varies()) matrix[found.x][found.x] = 1;
    if (found.full_period.y_varies()) matrix[found.y][found.y] = 1;
  }

  int longest = 0;
  for (const example::column& each : prices.columns) longest = std::max(longest, static_cast<int>(each.name.size()));
  const int width = std::max(number_width, longest + 2);
  out << "\nCorrelation of log returns over the full period\n" << std::setw(longest) << "";
  for (const example::column& each : prices.columns) out << std::setw(width) << each.name;
  out << '\n';
  for (std::size_t x = 0; x < n; ++x) {
    out << std::left << std::setw(longest) << prices.columns[x].name << std::right;
    for (const double value : matrix[x]) print_number(out, width, value);
    out << '\n';
  }
  for (std::size_t x = 0; x < n; ++x) {
    if (std::isnan(matrix[x][x])) out << prices.columns[x].name << " has no correlation: its returns never change.\n";
  }
}

void print_rolling(std::ostream& out, const std::vector<index_t>& windows, const study& done) {
  out << "\nRolling correlations of all pairs\nwindow";
  for (const char* heading : {"values", "lowest", "mean", "highest"}) out << std::setw(number_width) << heading;
  out << '\n';
  for (const index_t window : windows) {
    rolling_summary all;
    for (const finding& found : done.findings) {
      if (found.window == window) all.merge(found.rolling);
    }
    out << std::setw(sizeof("window") - 1) << window << std::setw(number_width) << all.count;
    for (const double value : {all.lowest, all.sum / static_cast<double>(all.count), all.highest}) {
      print_number(out, number_width, value);
    }
    out << '\n';
  }
}

void print_speed(std::ostream& out, const sluice::runtime& rt, int threads, const study& done) {
  const sluice::runtime_stats stats = rt.stats();
  out << "\nDevice: " << example::device_name(rt.device()) << '\n'
      << done.jobs << " jobs on " << threads << " threads in " << std::fixed << std::setprecision(3) << done.seconds
      << " s: " << std::llround(static_cast<double>(done.jobs) / done.seconds) << " jobs a second\n"
      << stats.tasks << " tasks in " << stats.launches << " launches; " << stats.coalesced_tasks
      << " tasks shared a launch\n";
}

}  // namespace correlate
