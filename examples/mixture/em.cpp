#include "mixture/em.hpp"

#include <chrono>
#include <sluice/algorithm/reduce.hpp>
#include <sluice/loop/repeat_until.hpp>
#include <sluice/team.hpp>

#include "mixture/gaussian.hpp"

namespace mixture {
namespace {

/// The E step for one point. Only the mixture's log-density is stored: working out a component's
/// share again from that spares a matrix of points by components.
template <int D>
struct expect {
  SLUICE_FN double operator()(index_t i, view<const double, 2> columns, view<const component<D>> components,
                              view<double> log_totals) const {
    return log_totals[i] = log_density(components, point<D>::from(columns, i));
  }
};

/// The M step for one component.
template <int D>
struct maximise {
  SLUICE_FN void operator()(const sluice::team& team, index_t k, view<const double, 2> columns,
                            view<const double> log_totals, view<component<D>> components) const {
    const index_t count = log_totals.size();
    const component<D> own = components[k];
    const moments<D> sums = team.reduce(count, moments<D>{}, sluice::plus{}, [&](index_t i) {
      return own.share_of(point<D>::from(columns, i), log_totals[i]);
    });
    team.once([&] { components[k].move_to(sums, count); });
  }
};

/// Ends an iteration. The log-likelihood is tested once in `rule.check_every` iterations, and after the last.
struct test_convergence {
  stopping_rule rule;
  double points;

  SLUICE_FN void operator()(index_t /*only*/, index_t step, double log_likelihood, double& last_tested,
                            bool& has_converged) const {
    const index_t iterations = step + 1;
    if (iterations % rule.check_every != 0 && iterations != rule.most_iterations) return;
    has_converged = std::fabs(log_likelihood - last_tested) < rule.tolerance * points;
    last_tested = log_likelihood;
  }
};

template <int D>
fit run_em(const sluice::runtime& rt, const sluice::buffer<double, 2>& columns, const model& start,
           const stopping_rule& rule) {
  const auto began = std::chrono::steady_clock::now();
  const index_t count = columns.extent(1);
  const sluice::buffer<component<D>> components(rt, to_components<D>(start));
  const sluice::buffer<double> log_totals(rt, count, sluice::no_init);
  const sluice::scalar<double> log_likelihood(rt);
  const sluice::scalar<double> last_tested(rt, -HUGE_VAL);
  const sluice::scalar<bool> has_converged(rt);
  const auto e_step = [&] {
    sluice::transform_reduce(count, 0.0, sluice::plus{}, expect<D>{}, columns, components, sluice::discard(log_totals),
                             sluice::into(log_likelihood));
  };

  e_step();
  const auto iterations =
      sluice::repeat_until(has_converged, rule.most_iterations, [&](const sluice::scalar<index_t>& step) {
        sluice::for_each_team(components.size(), count, maximise<D>{}, columns, log_totals, components);
        e_step();
        sluice::for_each(1, test_convergence{rule, static_cast<double>(count)}, step, log_likelihood, last_tested,
                         has_converged);
      });

  fit result;
  result.iterations = static_cast<int>(iterations.get());
  result.has_converged = has_converged.get();
  result.log_likelihood = log_likelihood.get();
  result.components = to_model(components.to_vector());
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  return result;
}

}  // namespace

fit fit_with_sluice(const sluice::runtime& rt, const points& data, const model& start, const stopping_rule& rule) {
  const sluice::buffer<double, 2> columns = sluice::buffer<double>(rt, data.values).reshape(data.columns, data.rows);
  const auto run = with_columns(data.columns, [](auto d) { return &run_em<decltype(d)::value>; });
  run(rt, columns, start, {.most_iterations = 1});  // Keeps the upload and first-use costs out of the time
  return run(rt, columns, start, rule);
}

}  // namespace mixture
