#include "correlate/options.hpp"

#include <CLI/CLI.hpp>

#include "common/flags.hpp"

namespace correlate {

std::optional<options> parse_options(int argc, const char* const* argv) {
  constexpr int most_threads = 100'000;
  constexpr int most_jobs = 1'000'000;
  options chosen;

  CLI::App app("Correlates the log returns of every pair of columns in a table of prices.", "correlate");
  app.add_option("file", chosen.file, "A table with a column for each series; without it, prices are made up");
  example::add_count(app, "--threads", chosen.threads, 1, most_threads, "Threads that run jobs");
  example::add_count(app, "--jobs-per-thread", chosen.jobs_per_thread, 1, most_jobs,
                     "Raised if some pair and window would get no job");
  example::add_list(app, "--windows", chosen.windows,
                    "Returns in a rolling window; by default those of 10,20,60 that fit");
  example::add_list(app, "--columns", chosen.columns,
                    "The columns to use, as in DAX,CAC; by default all that hold numbers");
  example::add_table_flags(app, chosen.format);
  if (!example::parse_flags(app, argc, argv)) return std::nullopt;
  return chosen;
}

}  // namespace correlate
