// Conjugate gradients as the stages of one `iterate`.
#include <sluice/loop.hpp>

#include "solver.cuh"

namespace bench::solver {
namespace stages {
namespace {

using output = view<double, 2>;
using input = view<const double, 2>;

struct multiply {
  SLUICE_FN double operator()(index_t i, index_t j, input kx, input ky, input p, output w) const {
    const double middle = p(i, j);
    const double product = matrix_row({kx(i, j), kx(i, j + 1), ky(i, j), ky(i + 1, j)}, middle, p(i, j - 1),
                                      p(i, j + 1), p(i - 1, j), p(i + 1, j));
    w(i, j) = product;
    return middle * product;
  }
};

struct step_length {
  SLUICE_FN void operator()(index_t /*only*/, double rr, double pw, double& alpha) const { alpha = rr / pw; }
};

struct descend {
  SLUICE_FN double operator()(index_t i, index_t j, double alpha, input w, output r) const {
    const double residual = r(i, j) - alpha * w(i, j);
    r(i, j) = residual;
    return residual * residual;
  }
};

struct conjugate {
  SLUICE_FN void operator()(index_t /*only*/, double next_rr, double& rr, double& beta) const {
    beta = next_rr / rr;
    rr = next_rr;
  }
};

struct turn {
  SLUICE_FN void operator()(index_t i, index_t j, double alpha, double beta, input r, output p, output u) const {
    const double direction = p(i, j);
    const double residual = r(i, j);
    u(i, j) += alpha * direction;
    p(i, j) = residual + beta * direction;
  }
};

struct is_solved {
  SLUICE_FN bool operator()(index_t /*only*/, double rr) const { return rr == 0; }
};

}  // namespace
}  // namespace stages

sluice::scalar<index_t> iterate_solver(const solver_data& x) {
  const sluice::range inside(1, x.u.extent(0) - 1);
  return sluice::iterate(iterations,
                         sluice::reduce_stage({inside, inside}, 0.0, sluice::plus{}, stages::multiply{}, x.kx, x.ky,
                                              x.p, sluice::discard(x.w), sluice::into(x.sum))
                             .reach(1)
                             .local(),
                         sluice::stage(1, stages::step_length{}, x.rr, x.sum, x.alpha),
                         sluice::reduce_stage({inside, inside}, 0.0, sluice::plus{}, stages::descend{}, x.alpha, x.w,
                                              x.r, sluice::into(x.sum))
                             .reach(0),
                         sluice::stage(1, stages::conjugate{}, x.sum, x.rr, x.beta),
                         sluice::stage({inside, inside}, stages::turn{}, x.alpha, x.beta, x.r, x.p, x.u).reach(0),
                         sluice::until(1, 1, stages::is_solved{}, x.rr));
}

}  // namespace bench::solver
