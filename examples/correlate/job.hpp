#pragma once

#include <sluice/buffer.hpp>
#include <sluice/scalar.hpp>
#include <span>
#include <vector>

#include "correlate/moments.hpp"

namespace correlate {

struct job_result {
  std::vector<double> rolling;  ///< The correlation in each window, first to last; NaN where there is none
  moments full_period;
};

/// Correlates the log returns of two series. It owns its buffers and nothing else, so it may be
/// made, run and dropped on any thread, even with its tasks in flight.
class job {
 public:
  /// Copies the prices, which must be positive and of one length. `window` counts returns, from 2 to
  /// one less than that length.
  job(std::span<const double> x, std::span<const double> y, index_t window);

  /// Submits the tasks and returns at once.
  void start();

  /// Waits for them.
  [[nodiscard]] job_result result() const;

 private:
  index_t window_;
  sluice::buffer<double> x_;
  sluice::buffer<double> y_;
  sluice::buffer<double> rolling_;
  sluice::scalar<moments> full_period_;
};

}  // namespace correlate
