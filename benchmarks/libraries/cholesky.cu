// A tiled Cholesky factorisation in doubles, stored by columns. An iteration is one factorisation.
#include <sluice/cusolver.hpp>

#include "ways.cuh"

namespace bench::cholesky {
namespace {

constexpr int n = 8192;
constexpr int side = 512;
constexpr index_t tiles = n / side;
constexpr int runs = 12;
constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
constexpr double one = 1;
constexpr double minus_one = -1;
constexpr double kept = 0.999;

/// This matrix, whose entries fall with the distance from the diagonal, has a factor in closed form.
__global__ void set_matrix(double* a) {
  for (unsigned row = threadIdx.x; row < n; row += blockDim.x) {
    a[std::size_t{blockIdx.x} * n + row] = pow(kept, fabs(static_cast<double>(row) - blockIdx.x));
  }
}

__global__ void count_errors(const double* l, int* errors) {
  const unsigned col = blockIdx.x;
  for (unsigned row = col + threadIdx.x; row < n; row += blockDim.x) {
    const double expected = pow(kept, static_cast<double>(row - col)) * (col == 0 ? 1 : sqrt(1 - kept * kept));
    if (!(fabs(l[std::size_t{col} * n + row] - expected) < 1e-9)) atomicAdd(errors, 1);
  }
}

int work_for(cusolverDnHandle_t solver, int order, double* a) {
  int count = 0;
  check_library(cusolverDnDpotrf_bufferSize(solver, lower, order, a, n, &count));
  return count;
}

void solve(cudaStream_t /*stream*/, cublasHandle_t blas, const double* diagonal, double* a) {
  check_library(cublasDtrsm(blas, CUBLAS_SIDE_RIGHT, lower, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, side, side, &one,
                            diagonal, n, a, n));
}

void subtract_square(cudaStream_t /*stream*/, cublasHandle_t blas, const double* a, double* c) {
  check_library(cublasDsyrk(blas, lower, CUBLAS_OP_N, side, side, &minus_one, a, n, &one, c, n));
}

void subtract_product(cudaStream_t /*stream*/, cublasHandle_t blas, const double* a, const double* b, double* c) {
  check_library(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, side, side, side, &minus_one, a, n, b, n, &one, c, n));
}

template <class Way, std::invocable<index_t, index_t> Tile, std::invocable<index_t> Factor>
void queue_tiles(const Way& way, const Tile& tile, const Factor& factor) {
  for (index_t k = 0; k < tiles; ++k) {
    factor(k);
    for (index_t i = k + 1; i < tiles; ++i) way.call(solve, tile(k, k), tile(i, k));
    for (index_t j = k + 1; j < tiles; ++j) {
      way.call(subtract_square, tile(j, k), tile(j, j));
      for (index_t i = j + 1; i < tiles; ++i) way.call(subtract_product, tile(i, k), tile(j, k), tile(i, j));
    }
  }
}

void by_hand(benchmark::State& state, bool is_tiled) {
  by_hand_on_a_stream way;
  const sluice::detail::cusolver_state solver_state;
  cusolverDnHandle_t solver = solver_state.on(way.queue());
  const auto a = make_device_array<double>(std::size_t{n} * n);
  const int order = is_tiled ? side : n;
  const int count = work_for(solver, order, a.get());
  const auto work = make_device_array<double>(static_cast<std::size_t>(count) + 1);
  int* info = way.upload(std::vector{0});
  int* errors = way.upload(std::vector{0});
  const auto tile = [&](index_t row, index_t col) { return a.get() + (col * n + row) * side; };
  const auto factor = [&](index_t k) {
    check_library(cusolverDnDpotrf(solver, lower, order, tile(k, k), n, work.get(), count, info));
  };
  time_runs(state, 1, [&] {
    way.launch(n, set_matrix, a.get());
    synchronize(way.queue());
    return seconds_for([&] {
      is_tiled ? queue_tiles(way, tile, factor) : factor(0);
      synchronize(way.queue());
    });
  });
  way.launch(n, count_errors, a.get(), errors);
  synchronize(way.queue());
  require(download(errors, 1).front() == 0, "the factor");
}

void factor_tile(cudaStream_t /*stream*/, cusolverDnHandle_t solver, double* a, int* info) {
  const int count = work_for(solver, side, a);
  auto* work = static_cast<double*>(sluice::stream_scratch(count * index_t{sizeof(double)}));
  check_library(cusolverDnDpotrf(solver, lower, side, a, n, work, count, info));
}

void with_sluice(benchmark::State& state) {
  const through_sluice way{.is_recordable = false};
  const sluice::buffer<double, 2> a(way.rt, {n, n}, sluice::no_init);
  const sluice::buffer<int> infos(way.rt, tiles);
  const sluice::scalar<int> errors(way.rt);
  const auto tile = [&](index_t row, index_t col) {
    return a.block({col * side, (col + 1) * side}, {row * side, (row + 1) * side});
  };
  const auto factor = [&](index_t k) {
    sluice::on_stream(factor_tile, sluice::cusolver, tile(k, k), infos.slice(k, 1));
  };
  time_runs(state, 1, [&] {
    through_sluice::launch(n, set_matrix, a);
    way.rt.wait();
    return seconds_for([&] {
      queue_tiles(way, tile, factor);
      way.rt.wait();
    });
  });
  through_sluice::launch(n, count_errors, a, errors);
  require(errors.get() == 0, "the factor");
}

const registrar cases([] {
  add_runs("cholesky/8192/stream", runs, 1, [](benchmark::State& state) { by_hand(state, true); });
  add_runs("cholesky/8192/cusolver", runs, 1, [](benchmark::State& state) { by_hand(state, false); });
  add_runs("cholesky/8192/sluice", runs, 1, with_sluice);
});

}  // namespace
}  // namespace bench::cholesky
