#include "cavity/simulation.hpp"

#include <algorithm>
#include <deque>
#include <sluice/sluice.hpp>

namespace cavity {
namespace {

/// The host may submit this many snapshots beyond the last whose verdict it knows.
constexpr std::size_t snapshots_ahead = 1;

/// Returns whether the run is over. The host task reads copies, so later steps need not wait for it.
sluice::scalar<bool> send_snapshot(const sluice::runtime& rt, const simulation& flow, index_t step, monitor& to,
                                   const sluice::token& order) {
  const sluice::scalar<index_t> sweeps(rt);
  flow.copy_sweeps(sweeps);
  const sluice::scalar<bool> is_over(rt);
  sluice::on_host(
      [step, &to](std::span<const double> psi, index_t count, bool& verdict) { verdict = to.take(step, count, psi); },
      flow.copy_of_psi(), sweeps, sluice::discard(is_over), sluice::also(order));
  return is_over;
}

void take_steps(const sluice::runtime& rt, const problem& given, simulation& flow, monitor& judge,
                const sluice::token& order) {
  std::deque<sluice::scalar<bool>> verdicts;
  for (index_t step = 0; step < given.most_steps;) {
    const index_t steps = std::min(given.snapshot_every, given.most_steps - step);
    flow.advance(steps);
    step += steps;
    verdicts.push_back(send_snapshot(rt, flow, step, judge, order));
    if (verdicts.size() <= snapshots_ahead) continue;
    if (verdicts.front().get()) return;  // The loop's only wait; the device has later steps to get on with
    verdicts.pop_front();
  }
}

}  // namespace

snapshot run_to_the_end(const sluice::runtime& rt, const problem& given, simulation& flow, const observer& show) {
  monitor judge(given, show);
  const sluice::token order(rt);
  try {
    take_steps(rt, given, flow, judge, order);
  } catch (...) {
    order.wait();  // Pending snapshots refer to `judge`
    throw;
  }
  order.wait();
  return judge.result();
}

}  // namespace cavity
