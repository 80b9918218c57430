// Conjugate gradients as one kernel, by hand. Each sum over the grid is also its barrier.
#include "grid.cuh"
#include "solver.cuh"

namespace bench::solver {
namespace {

constexpr int widest_block = 1024;
constexpr int kept_bytes = 3 * sizeof(double);

class whole_grid {
 public:
  __device__ whole_grid(double* partial_sums, unsigned* arrivals) : partial_sums_(partial_sums), arrivals_(arrivals) {}

  __device__ void sync() {
    __syncthreads();
    if (gridDim.x == 1) return;
    expected_ += gridDim.x;
    if (threadIdx.x == 0) {
      asm volatile("red.release.gpu.add.u32 [%0], 1;" ::"l"(arrivals_) : "memory");
      unsigned seen = 0;  // NOLINT(misc-const-correctness): the assembler writes it
      for (unsigned polls = 0; seen < expected_; ++polls) {
        if (polls == 1U << 24U) __trap();
        asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(arrivals_) : "memory");
      }
    }
    __syncthreads();
  }

  /// `set` is 0 and 1 in turn.
  __device__ double sum(double x, unsigned set) {
    x = sum_of_block(x);
    if (gridDim.x == 1) return x;
    double* parts = partial_sums_ + std::size_t{set} * gridDim.x;
    if (threadIdx.x == 0) parts[blockIdx.x] = x;
    sync();
    return sum_of_block(threadIdx.x < gridDim.x ? parts[threadIdx.x] : 0);
  }

 private:
  __device__ static double sum_of_block(double x) {
    __shared__ double of_warp[widest_block / warp];
    x = sum_of_lanes<warp>(x);
    __syncthreads();  // An earlier sum may still be read
    if (threadIdx.x % warp == 0) of_warp[threadIdx.x / warp] = x;
    __syncthreads();
    return sum_of_lanes<warp>(of_warp[threadIdx.x % warp]);
  }

  double* partial_sums_;
  unsigned* arrivals_;
  unsigned expected_ = 0;
};

struct resident_arguments {
  linear_system a;
  double* u;
  double* r;
  double* p;
  double rr;
  double* partial_sums;
  unsigned* arrivals;
  int share;
};

__global__ void __launch_bounds__(widest_block) solve_in_place(resident_arguments x) {
  extern __shared__ double kept[];
  double* u = kept;
  double* r = u + x.share;
  double* w = r + x.share;
  const int first = static_cast<int>(blockIdx.x) * x.share;
  const int count = min(x.share, x.a.n * x.a.n - first);
  const auto for_own_cells = [&](const auto& take) {
    for (auto k = static_cast<int>(threadIdx.x); k < count; k += widest_block) take(k, x.a.place_of(first + k));
  };
  whole_grid grid(x.partial_sums, x.arrivals);
  for_own_cells([&](int k, int at) {
    u[k] = x.u[at];
    r[k] = x.r[at];
  });
  double rr = x.rr;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    double pw = 0;
    for_own_cells([&](int k, int at) { pw += (w[k] = x.a.times(x.p, at)) * x.p[at]; });
    const double alpha = rr / grid.sum(pw, 0);
    double squares = 0;
    for_own_cells([&](int k, int /*at*/) {
      r[k] -= alpha * w[k];
      squares += r[k] * r[k];
    });
    const double next_rr = grid.sum(squares, 1);
    const double beta = next_rr / rr;
    for_own_cells([&](int k, int at) {
      const double p = x.p[at];
      u[k] += alpha * p;
      x.p[at] = r[k] + beta * p;
    });
    rr = next_rr;
    grid.sync();
  }
  for_own_cells([&](int k, int at) {
    x.u[at] = u[k];
    x.r[at] = r[k];
  });
}

int blocks_for(int n) {
  return std::min(static_cast<int>(blocks_covering(n * n, widest_block)),
                  device_attribute(cudaDevAttrMultiProcessorCount));
}

int share_for(int n) { return static_cast<int>(blocks_covering(n * n, blocks_for(n))); }

}  // namespace

bool resident_solver::fits(int n) {
  return share_for(n) * kept_bytes + 1024 <= device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
}

resident_solver::resident_solver(int n)
    : blocks_(blocks_for(n)),
      share_(share_for(n)),
      partial_sums_(make_device_array<double>(2 * static_cast<std::size_t>(blocks_))) {
  check(cudaFuncSetAttribute(solve_in_place, cudaFuncAttributeMaxDynamicSharedMemorySize, share_ * kept_bytes));
}

void resident_solver::queue(cudaStream_t queue, linear_system a, double* u, double* r, double* p, double rr) const {
  resident_arguments x{a, u, r, p, rr, partial_sums_.get(), arrivals_.get(), share_};
  void* arguments = &x;
  check(cudaMemsetAsync(arrivals_.get(), 0, sizeof(unsigned), queue));
  check(cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(&solve_in_place), static_cast<unsigned>(blocks_),
                                    widest_block, &arguments, static_cast<std::size_t>(share_) * kept_bytes, queue));
}

}  // namespace bench::solver
