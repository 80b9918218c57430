#include "api/switches.hpp"

#include <atomic>
#include <charconv>
#include <filesystem>

#include "backends/cpu/tuning.hpp"
#include "base/environment.hpp"
#include "diagnose/output/trace_files.hpp"

namespace sluice::detail {

namespace {

constexpr site reading_switches{"runtime", {}};

std::optional<std::uint32_t> number_in(const char* name, std::uint32_t most) {
  const std::string_view value = variable(name);
  if (value.empty()) return {};
  std::uint32_t number = 0;
  const char* end = value.data() + value.size();
  const auto [stop, problem] = std::from_chars(&value.front(), end, number);
  if (problem != std::errc() || stop != end || number > most) {
    reject_variable(reading_switches, name, ("a number from 0 to " + std::to_string(most)).c_str());
  }
  return number;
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

int cpu_threads_for(const runtime_options& options) {
  if (options.cpu_threads < 0 || options.cpu_threads > tuning::most_cpu_threads) {
    reject(reading_switches, "cpu_threads is {}, and not from 0 to {}",
           {options.cpu_threads, tuning::most_cpu_threads});
  }
  if (options.cpu_threads != 0) return options.cpu_threads;
  return static_cast<int>(number_in("SLUICE_CPU_THREADS", tuning::most_cpu_threads).value_or(0));
}

runtime_options with_switches(runtime_options options) {
  options.report = is_switched_on(reading_switches, "SLUICE_REPORT") || options.report;
  options.check = is_switched_on(reading_switches, "SLUICE_CHECK") || options.check;
  options.spill = is_switched_on(reading_switches, "SLUICE_SPILL") || options.spill;
  if (!options.shuffle) options.shuffle = number_in("SLUICE_SHUFFLE", UINT32_MAX);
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
