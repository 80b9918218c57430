// Conjugate gradients for a step of implicit heat conduction on n x n cells, in double. An iteration is one of the
// solver's. In both variants it is three kernels, whose first cell or thread also keeps the scalars.
#include <algorithm>
#include <cmath>
#include <random>
#include <sluice/algorithm/reduce.hpp>
#include <sluice/loop/repeat_until.hpp>

#include "grid.cuh"
#include "workspace.cuh"

namespace bench::solver_tasks {
namespace {

constexpr int iterations = 96;

/// Conductances of a cell's faces.
struct faces {
  double west, east, north, south;
};

SLUICE_FN double matrix_row(faces k, double middle, double west, double east, double north, double south) {
  return (1 + k.west + k.east + k.north + k.south) * middle - k.west * west - k.east * east - k.north * north -
         k.south * south;
}

/// The arrays have a border of one cell, which is 0 in all but the conductances.
struct linear_system {
  int n;
  const double* kx;
  const double* ky;

  [[nodiscard]] SLUICE_FN int place_of(int cell) const { return cell + 2 * (cell / n) + n + 3; }

  [[nodiscard]] SLUICE_FN double times(const double* x, int at) const {
    const int pitch = n + 2;
    return matrix_row({kx[at], kx[at + 1], ky[at], ky[at + pitch]}, x[at], x[at - 1], x[at + 1], x[at - pitch],
                      x[at + pitch]);
  }
};

// By hand, a kernel leaves a partial sum for each block, and every block of the next kernel adds these up. Unrolled,
// the loops over cells would take too many registers for a full multiprocessor.

constexpr int block = 256;
constexpr int warp = 32;
constexpr int most_blocks_per_processor = 8;

template <int Lanes>
__device__ double sum_of_lanes(double x) {
  for (int distance = Lanes / 2; distance > 0; distance /= 2) x += __shfl_xor_sync(~0U, x, distance);
  return x;
}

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

  void with_sluice(benchmark::State& state) const {
    const sluice::runtime rt;
    lender lend(rt);
    const int side = n_ + 2;
    const auto kx = lend(kx_).reshape(side, side);
    const auto ky = lend(ky_).reshape(side, side);
    const auto u = lend(u_).reshape(side, side);
    const auto w = lend(w_).reshape(side, side);
    const auto r = lend(r_).reshape(side, side);
    const auto p = lend(p_).reshape(side, side);
    const sluice::scalar<double> rr(rt);
    const sluice::scalar<double> old_rr(rt);
    const sluice::scalar<double> pw(rt);
    const sluice::scalar<bool> done(rt);
    const sluice::range inside(1, n_ + 1);

    const auto iteration = [&] {
      sluice::transform_reduce({inside, inside}, 0.0, sluice::plus{}, multiply_cell{}, kx, ky, p, w, rr, old_rr,
                               sluice::into(pw));
      sluice::transform_reduce({inside, inside}, 0.0, sluice::plus{}, descend_cell{}, old_rr, pw, p, w, u, r,
                               sluice::into(rr));
      sluice::for_each({inside, inside}, turn_cell{}, rr, old_rr, r, p, done);
    };
    time_runs(state, iterations, [&] {
      sluice::fill(rr, first_rr_);
      rt.wait();
      index_t taken = 0;
      const double seconds =
          memory_.seconds_from_start([&] { taken = sluice::repeat_until(done, iterations, iteration).get(); });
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

const registrar cases([] {
  constexpr int runs = 40;
  for (const int n : {32, 128, 512, 1000}) {
    const std::string name = "solver_tasks/" + std::to_string(n);
    add_runs(name + "/graph", runs, iterations,
             [=](benchmark::State& state) { shared_case<solver_case>(name, n)->as_graph(state); });
    add_runs(name + "/sluice", runs, iterations,
             [=](benchmark::State& state) { shared_case<solver_case>(name, n)->with_sluice(state); });
  }
});

}  // namespace
}  // namespace bench::solver_tasks
