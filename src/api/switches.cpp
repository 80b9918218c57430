#include "api/switches.hpp"

#include <atomic>
#include <charconv>
#include <filesystem>

#include "base/environment.hpp"
#include "diagnose/output/trace_files.hpp"

namespace sluice::detail {

namespace {

constexpr site reading_switches{"runtime", {}};

std::optional<std::uint32_t> seed_in(const char* name) {
  const std::string_view value = variable(name);
  if (value.empty()) return {};
  std::uint32_t seed = 0;
  const char* end = value.data() + value.size();
  const auto [stop, problem] = std::from_chars(&value.front(), end, seed);
  if (problem != std::errc() || stop != end) reject_variable(reading_switches, name, "a number from 0 to 4294967295");
  return seed;
}

/// Every runtime of the process reads the same variable, so all but the first put their number in the names.
std::string numbered_traces(std::string_view list) {
  static std::atomic<int> runtimes = 0;
  const int number = ++runtimes;
  if (number == 1) return std::string(list);
  std::string made;
  for (std::filesystem::path file : trace_files::split(list)) {
    file.replace_extension(std::to_string(number) + file.extension().string());
    if (!made.empty()) made += ',';
    made += file.string();
  }
  return made;
}

}  // namespace

runtime_options with_switches(runtime_options options) {
  options.report = is_switched_on(reading_switches, "SLUICE_REPORT") || options.report;
  options.check = is_switched_on(reading_switches, "SLUICE_CHECK") || options.check;
  if (!options.shuffle) options.shuffle = seed_in("SLUICE_SHUFFLE");
  if (const std::string_view list = variable("SLUICE_TRACE"); options.trace.empty() && !list.empty()) {
    options.trace = numbered_traces(list);
  }
  if (options.check) {
    options.lanes = 1;
    options.replay = false;
  }
  return options;
}

}  // namespace sluice::detail
