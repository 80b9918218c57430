// Thousands of threads run small jobs on one device, and none of them names a stream. The job
// itself is in job.cpp.
#include <iostream>

#include "common/errors.hpp"
#include "correlate/options.hpp"
#include "correlate/prices.hpp"
#include "correlate/report.hpp"
#include "correlate/study.hpp"

namespace correlate {
namespace {

void run(const options& chosen) {
  const example::table prices = load_prices(chosen);
  const std::vector<index_t> windows = choose_windows(chosen.windows, prices.rows());

  // Made here, so that the device's start-up is not counted against the jobs.
  const sluice::runtime& rt = sluice::default_runtime();
  const study done = run_study(prices, windows, chosen.threads, chosen.jobs_per_thread);

  print_input(std::cout, chosen.file.value_or("Made-up prices"), prices);
  print_matrix(std::cout, prices, done);
  print_rolling(std::cout, windows, done);
  print_speed(std::cout, rt, chosen.threads, done);
}

}  // namespace
}  // namespace correlate

int main(int argc, char** argv) {
  return example::exit_status_of("correlate", [&] {
    if (const std::optional<correlate::options> chosen = correlate::parse_options(argc, argv)) correlate::run(*chosen);
  });
}
