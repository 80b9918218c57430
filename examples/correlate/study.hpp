// Runs a job for every pair and window, over and over, on many threads.
#pragma once

#include <limits>

#include "correlate/moments.hpp"
#include "table/table.hpp"

namespace correlate {

/// Of the windows that have a correlation.
struct rolling_summary {
  index_t count = 0;
  double sum = 0;
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();

  void merge(const rolling_summary& other);
  bool operator==(const rolling_summary&) const = default;
};

/// What the jobs found for two columns and a window.
struct finding {
  std::size_t x = 0;
  std::size_t y = 0;
  index_t window = 0;
  rolling_summary rolling;
  moments full_period;
};

struct study {
  std::vector<finding> findings;
  std::size_t jobs = 0;
  double seconds = 0;  ///< From when all threads exist until all have ended
};

/// Every thread runs as many jobs, and more than `jobs_per_thread` if the pairs and windows need
/// that. Throws what a job threw, or if two jobs with the same input disagree.
[[nodiscard]] study run_study(const example::table& prices, const std::vector<index_t>& windows, int threads,
                              int jobs_per_thread);

}  // namespace correlate
