#include "correlate/study.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <future>
#include <mutex>

#include "correlate/job.hpp"

namespace correlate {
namespace {

rolling_summary summarise(const std::vector<double>& rolling) {
  rolling_summary all;
  for (const double r : rolling) {
    if (!std::isnan(r)) all.merge({.count = 1, .sum = r, .lowest = r, .highest = r});
  }
  return all;
}

std::vector<finding> list_cases(std::size_t columns, const std::vector<index_t>& windows) {
  std::vector<finding> cases;
  for (std::size_t x = 0; x < columns; ++x) {
    for (std::size_t y = x + 1; y < columns; ++y) {
      for (const index_t window : windows)
        cases.push_back({.x = x, .y = y, .window = window, .rolling = {}, .full_period = {}});
    }
  }
  return cases;
}

/// The first job to end fills in the finding, and the later ones must agree with it.
void run_job(const example::table& prices, finding& found, std::once_flag& filled) {
  job pair(prices.columns[found.x].values, prices.columns[found.y].values, found.window);
  pair.start();
  const job_result result = pair.result();

  const rolling_summary rolling = summarise(result.rolling);
  std::call_once(filled, [&] {
    found.rolling = rolling;
    found.full_period = result.full_period;
  });
  if (rolling != found.rolling || result.full_period.xy != found.full_period.xy) {
    throw std::logic_error("two jobs on the same prices gave different results");
  }
}

/// Starts all threads, then lets them work at once. Returns the seconds that they took.
double time_threads(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::promise<bool> all_started;
  const std::shared_future<bool> go = all_started.get_future();
  std::vector<std::future<void>> threads;
  threads.reserve(count);
  try {
    for (std::size_t thread = 0; thread < count; ++thread) {
      threads.push_back(std::async(std::launch::async, [&work, go, thread] {
        if (go.get()) work(thread);
      }));
    }
  } catch (const std::exception& failure) {
    all_started.set_value(false);
    throw std::runtime_error("could start only " + std::to_string(threads.size()) + " threads (" + failure.what() +
                             "); lower --threads");
  }
  const auto start = std::chrono::steady_clock::now();
  all_started.set_value(true);
  for (std::future<void>& thread : threads) thread.get();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

void rolling_summary::merge(const rolling_summary& other) {
  count += other.count;
  sum += other.sum;
  lowest = std::min(lowest, other.lowest);
  highest = std::max(highest, other.highest);
}

study run_study(const example::table& prices, const std::vector<index_t>& windows, int threads, int jobs_per_thread) {
  std::vector<finding> cases = list_cases(prices.columns.size(), windows);
  std::vector<std::once_flag> filled(cases.size());
  const auto stride = static_cast<std::size_t>(threads);
  const std::size_t jobs =
      stride * std::max(static_cast<std::size_t>(jobs_per_thread), (cases.size() + stride - 1) / stride);

  const double seconds = time_threads(stride, [&](std::size_t thread) {
    for (std::size_t k = thread; k < jobs; k += stride)
      run_job(prices, cases[k % cases.size()], filled[k % cases.size()]);
  });
  return {.findings = std::move(cases), .jobs = jobs, .seconds = seconds};
}

}  // namespace correlate
