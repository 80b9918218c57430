// Conjugate gradients for a step of implicit heat conduction on n x n cells, in double. An iteration is one of the
// solver's. As a graph and as tasks it is three kernels, whose first cell or thread also keeps the scalars.
#include <algorithm>
#include <cmath>
#include <random>
#include <sluice/algorithm/reduce.hpp>
#include <sluice/loop/repeat_until.hpp>

#include "grid.cuh"
#include "solver.cuh"

namespace bench::solver {
namespace {

// By hand, a kernel leaves a partial sum for each block, and every block of the next kernel adds these up. Unrolled,
// the loops over cells would take too many registers for a full multiprocessor.

constexpr int block = 256;
constexpr int most_blocks_per_processor = 8;

/// Gives the sum to all threads.
__device__ double block_sum(double x) {
  constexpr int warps = block / warp;
  __shared__ double of_warp[warps];
  x = sum_of_lanes<warp>(x);
  __syncthreads();  // An earlier sum may still be read
  if (threadIdx.x % warp == 0) of_warp[threadIdx.x / warp] = x;
  __syncthreads();
  return sum_of_lanes<warps>(of_warp[threadIdx.x % warps]);
}

__device__ void leave_partial_sum(double x, double* partial_sums) {
  x = block_sum(x);
  if (threadIdx.x == 0) partial_sums[blockIdx.x] = x;
}

__device__ double total_of(const double* partial_sums) {
  double x = 0;
  for (unsigned k = threadIdx.x; k < gridDim.x; k += block) x += partial_sums[k];
  return block_sum(x);
}

__device__ int grid_threads() { return static_cast<int>(gridDim.x) * block; }

__global__ void multiply(linear_system a, const double* p, double* w, double* partial_pw) {
  double pw = 0;
#pragma unroll 1
  for (int cell = global_x(); cell < a.n * a.n; cell += grid_threads()) {
    const int at = a.place_of(cell);
    const double product = a.times(p, at);
    pw += p[at] * product;
    w[at] = product;
  }
  leave_partial_sum(pw, partial_pw);
}

__global__ void descend(linear_system a, const double* rr, const double* partial_pw, const double* p, const double* w,
                        double* u, double* r, double* partial_rr) {
  const double alpha = *rr / total_of(partial_pw);
  double next_rr = 0;
#pragma unroll 1
  for (int cell = global_x(); cell < a.n * a.n; cell += grid_threads()) {
    const int at = a.place_of(cell);
    const double residual = r[at] - alpha * w[at];
    u[at] += alpha * p[at];
    r[at] = residual;
    next_rr += residual * residual;
  }
  leave_partial_sum(next_rr, partial_rr);
}

__global__ void turn(linear_system a, const double* rr, const double* partial_rr, const double* r, double* p,
                     double* next_rr) {
  const double total = total_of(partial_rr);
  const double beta = total / *rr;
#pragma unroll 1
  for (int cell = global_x(); cell < a.n * a.n; cell += grid_threads()) {
    const int at = a.place_of(cell);
    p[at] = r[at] + beta * p[at];
  }
  if (global_x() == 0) *next_rr = total;
}

// As tasks.

using field = view<double, 2>;
using const_field = view<const double, 2>;

struct multiply_cell {
  SLUICE_FN double operator()(index_t i, index_t j, const_field kx, const_field ky, const_field p, field w,
                              const double& rr, double& old_rr) const {
    const double middle = p(i, j);
    const double product = matrix_row({kx(i, j), kx(i, j + 1), ky(i, j), ky(i + 1, j)}, middle, p(i, j - 1),
                                      p(i, j + 1), p(i - 1, j), p(i + 1, j));
    w(i, j) = product;
    if (i == 1 && j == 1) old_rr = rr;
    return middle * product;
  }
};

struct descend_cell {
  SLUICE_FN double operator()(index_t i, index_t j, double rr, double pw, const_field p, const_field w, field u,
                              field r) const {
    const double alpha = rr / pw;
    const double residual = r(i, j) - alpha * w(i, j);
    u(i, j) += alpha * p(i, j);
    r(i, j) = residual;
    return residual * residual;
  }
};

struct turn_cell {
  SLUICE_FN void operator()(index_t i, index_t j, double rr, double old_rr, const_field r, field p, bool& done) const {
    p(i, j) = r(i, j) + rr / old_rr * p(i, j);
    if (i == 1 && j == 1) done = rr == 0;
  }
};

sluice::scalar<index_t> repeat_tasks(const solver_data& x) {
  const sluice::range inside(1, x.u.extent(0) - 1);
  const sluice::scalar<double>& old_rr = x.beta;
  return sluice::repeat_until(x.done, iterations, [&] {
    sluice::transform_reduce({inside, inside}, 0.0, sluice::plus{}, multiply_cell{}, x.kx, x.ky, x.p, x.w, x.rr, old_rr,
                             sluice::into(x.sum));
    sluice::transform_reduce({inside, inside}, 0.0, sluice::plus{}, descend_cell{}, old_rr, x.sum, x.p, x.w, x.u, x.r,
                             sluice::into(x.rr));
    sluice::for_each({inside, inside}, turn_cell{}, x.rr, old_rr, x.r, x.p, x.done);
  });
}

std::vector<double> random_field(int n, double least, double most, unsigned seed) {
  const auto side = static_cast<std::size_t>(n) + 2;
  std::mt19937 random(seed);
  std::uniform_real_distribution between(least, most);
  std::vector<double> values(side * side);
  for (double& each : values) each = between(random);
  return values;
}

class solver_case {
 public:
  explicit solver_case(int n) : n_(n) {
    const std::vector<double> kx = random_field(n, 300, 500, 1);
    const std::vector<double> ky = random_field(n, 300, 500, 2);
    const std::vector<double> noise = random_field(n, -1, 1, 3);
    const linear_system on_host{n, kx.data(), ky.data()};
    std::vector<double> b(noise.size());
    for (int cell = 0; cell < n * n; ++cell) {
      const auto at = static_cast<std::size_t>(on_host.place_of(cell));
      b[at] = noise[at];
      first_rr_ += b[at] * b[at];
    }
    kx_ = memory_.constant(kx);
    ky_ = memory_.constant(ky);
    u_ = memory_.zeros<double>(b.size());
    w_ = memory_.zeros<double>(b.size());
    r_ = memory_.copy_of(b);
    p_ = memory_.copy_of(b);
    rr_ = memory_.copy_of(std::vector{first_rr_, 0.0});
    partial_pw_ = memory_.scratch<double>(grid_for(most_blocks_per_processor));
    partial_rr_ = memory_.scratch<double>(partial_pw_.size());

    queue_solve(grid_for(most_blocks_per_processor));
    synchronize(queue_.get());
    solution_ = download(u_.data(), u_.size());
    double rr = 0;
    for (int cell = 0; cell < n * n; ++cell) {
      const int at = on_host.place_of(cell);
      rr += std::pow(b[static_cast<std::size_t>(at)] - on_host.times(solution_.data(), at), 2);
    }
    require(rr < 1e-2 * first_rr_, "the residual of one stream's solution");
  }

  void as_graph(benchmark::State& state) const {
    // Fewer blocks have fewer partial sums to add up, and more hide more latency.
    std::vector<graph> candidates;
    for (int blocks = 2; blocks <= most_blocks_per_processor; blocks += 2) {
      const unsigned grid = grid_for(blocks);
      candidates.push_back(capture(queue_.get(), [&] { queue_solve(grid); }));
    }
    const executable solve = memory_.fastest_of(candidates, queue_.get());
    time_runs(state, iterations,
              [&] { return memory_.seconds_from_start([&] { launch_and_wait(solve, queue_.get()); }); });
    require_solution();
  }

  void as_resident_kernel(benchmark::State& state) const {
    if (!resident_solver::fits(n_)) return state.SkipWithError("skipped: its arrays do not fit shared memory");
    const resident_solver kernel(n_);
    time_runs(state, iterations, [&] {
      return memory_.seconds_from_start([&] {
        kernel.queue(queue_.get(), {n_, kx_.data(), ky_.data()}, u_.data(), r_.data(), p_.data(), first_rr_);
        synchronize(queue_.get());
      });
    });
    require_solution();
  }

  void with_sluice(benchmark::State& state, sluice::scalar<index_t> (*solve)(const solver_data&)) const {
    const sluice::runtime rt;
    lender lend(rt);
    const auto lent = [&](auto array) { return lend(array).reshape(n_ + 2, n_ + 2); };
    const auto number = [&] { return sluice::scalar<double>(rt); };
    const solver_data x{lent(kx_),
                        lent(ky_),
                        lent(u_),
                        lent(w_),
                        lent(r_),
                        lent(p_),
                        number(),
                        number(),
                        number(),
                        number(),
                        sluice::scalar<bool>(rt)};
    time_runs(state, iterations, [&] {
      sluice::fill(x.rr, first_rr_);
      rt.wait();
      index_t taken = 0;
      const double seconds = memory_.seconds_from_start([&] { taken = solve(x).get(); });
      lend.take_back();
      require(taken == iterations, "the number of iterations");
      return seconds;
    });
    require_solution();
    state.counters["host_driven"] = static_cast<double>(rt.stats().host_driven_loops);
  }

 private:
  [[nodiscard]] unsigned grid_for(int blocks_per_processor) const {
    const int resident = blocks_per_processor * device_attribute(cudaDevAttrMultiProcessorCount);
    return std::min(blocks_covering(n_ * n_, block), static_cast<unsigned>(resident));
  }

  void queue_solve(unsigned grid) const {
    const linear_system a{n_, kx_.data(), ky_.data()};
    cudaStream_t queue = queue_.get();
    double* rr = rr_.data();
    double* next_rr = rr + 1;
    for (int k = 0; k < iterations; ++k, std::swap(rr, next_rr)) {
      multiply<<<grid, block, 0, queue>>>(a, p_.data(), w_.data(), partial_pw_.data());
      descend<<<grid, block, 0, queue>>>(a, rr, partial_pw_.data(), p_.data(), w_.data(), u_.data(), r_.data(),
                                         partial_rr_.data());
      turn<<<grid, block, 0, queue>>>(a, rr, partial_rr_.data(), r_.data(), p_.data(), next_rr);
    }
  }

  // The bits depend on the order of the sums.
  void require_solution() const {
    const std::vector<double> u = download(u_.data(), u_.size());
    double squared_error = 0;
    double squared_norm = 0;
    for (std::size_t at = 0; at < u.size(); ++at) {
      squared_error += std::pow(u[at] - solution_[at], 2);
      squared_norm += std::pow(solution_[at], 2);
    }
    require(squared_error < 1e-12 * squared_norm, "the solution of one stream");
  }

  int n_;
  double first_rr_ = 0;
  workspace memory_;
  std::span<const double> kx_, ky_;
  std::span<double> u_, w_, r_, p_, rr_, partial_pw_, partial_rr_;
  std::vector<double> solution_;
  stream queue_ = make_stream();
};

void add_case(const std::string& group, int n, sluice::scalar<index_t> (*solve)(const solver_data&)) {
  const int runs = n > 1000 ? 4 : 40;
  const std::string name = group + "/" + std::to_string(n);
  const auto shared = [=] { return shared_case<solver_case>(name, n); };
  add_runs(name + "/graph", runs, iterations, [=](benchmark::State& state) { shared()->as_graph(state); });
  if (solve == iterate_solver && n <= 1000) {
    add_runs(name + "/resident", runs, iterations,
             [=](benchmark::State& state) { shared()->as_resident_kernel(state); });
  }
  add_runs(name + "/sluice", runs, iterations, [=](benchmark::State& state) { shared()->with_sluice(state, solve); });
}

const registrar cases([] {
  for (const int n : {32, 128, 512, 1000}) add_case("solver_tasks", n, repeat_tasks);
  for (const int n : {32, 128, 512, 1000, 4000}) add_case("solver", n, iterate_solver);
});

}  // namespace
}  // namespace bench::solver
