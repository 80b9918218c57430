// All of the example's device code.
#include "correlate/job.hpp"

#include <sluice/sluice.hpp>

namespace correlate {
namespace {

struct log_returns {
  SLUICE_FN void operator()(index_t i, view<const double> x, view<const double> y, view<point> returns) const {
    returns[i] = {.x = std::log(x[i + 1]) - std::log(x[i]), .y = std::log(y[i + 1]) - std::log(y[i])};
  }
};

struct correlate_window {
  SLUICE_FN void operator()(index_t i, view<const point> returns, index_t window, view<double> rolling) const {
    rolling[i] = moments::of(returns, i, i + window).correlation();
  }
};

struct sum_part {
  SLUICE_FN void operator()(index_t i, view<const point> returns, view<moments> parts) const {
    parts[i] = moments::of(returns, returns.size() * i / parts.size(), returns.size() * (i + 1) / parts.size());
  }
};

struct merge_parts {
  SLUICE_FN void operator()(index_t /*only*/, view<const moments> parts, moments& whole) const {
    moments sum;
    for (const moments& part : parts) sum.merge(part);
    whole = sum;
  }
};

}  // namespace

job::job(std::span<const double> x, std::span<const double> y, index_t window)
    : window_(window), x_(x), y_(y), rolling_(x_.size() - window, sluice::no_init) {}

void job::start() {
  // These two go out of scope before their tasks run; their memory lives for as long as those need it.
  const sluice::buffer<point> returns(x_.size() - 1, sluice::no_init);
  // With the root of n parts, no thread loops over more than that many items.
  const sluice::buffer<moments> parts(static_cast<index_t>(std::sqrt(returns.size())), sluice::no_init);

  sluice::for_each(returns.size(), log_returns{}, x_, y_, returns);
  sluice::for_each(rolling_.size(), correlate_window{}, returns, window_, rolling_);
  sluice::for_each(parts.size(), sum_part{}, returns, parts);
  sluice::for_each(1, merge_parts{}, parts, full_period_);
}

job_result job::result() const { return {.rolling = rolling_.to_vector(), .full_period = full_period_.get()}; }

}  // namespace correlate
