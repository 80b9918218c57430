#include "cavity/ghia.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

namespace cavity {
namespace {

reference to_reference(const example::table& table, component which, const std::vector<std::string>& names) {
  const example::column& places = table.at(names.front());
  const example::column& speeds = table.at(names.back());
  reference read{.which = which, .samples = {}};
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const sample next{.place = places.values[row], .speed = speeds.values[row]};
    if (next.place < 0 || next.place > 1)
      throw example::table_error(table.lines[row], places.name + " is not between 0 and 1");
    if (std::abs(next.speed) > 1)
      throw example::table_error(table.lines[row], speeds.name + " is faster than the lid, whose speed is 1");
    read.samples.push_back(next);
  }
  return read;
}

}  // namespace

double on_centre_line(const velocity& flow, component which, double place) {
  return which == component::u ? flow.u.at(0.5, place) : flow.v.at(place, 0.5);
}

reference read_reference(const std::string& path, component which, double reynolds, example::table_format format) {
  std::ostringstream speed;
  speed << name_of(which) << "_re" << std::setprecision(15) << reynolds;
  const std::vector<std::string> names{which == component::u ? "y" : "x", speed.str()};
  const example::table table = example::read_table(path, format, names);
  try {
    return to_reference(table, which, names);
  } catch (const example::table_error& failure) {
    throw example::table_error(path + ": " + failure.what());
  }
}

sample largest_difference(const velocity& flow, const reference& from) {
  std::vector<sample> differences = from.samples;
  for (sample& each : differences) each.speed = std::abs(each.speed - on_centre_line(flow, from.which, each.place));
  return std::ranges::max(differences, {}, &sample::speed);
}

}  // namespace cavity
