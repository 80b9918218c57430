// The textbook loop of a tiled Cholesky factorisation. Tiles are blocks of one matrix, so the library calls overlap.
//
// The matrix has 32 MiB. With `--memory-limit 16` the GPU may hold 16 of them, and the rest spills to the host.
#include <cmath>
#include <cstdio>
#include <sluice/algorithm.hpp>
#include <sluice/cublas.hpp>
#include <sluice/cusolver.hpp>
#include <stdexcept>
#include <string>

using sluice::index_t, sluice::view;

namespace {

constexpr int n = 2048;
constexpr int side = 256;
constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
constexpr double one = 1;
constexpr double minus_one = -1;

void check(int status) {
  if (status != 0) throw std::runtime_error("a library returned status " + std::to_string(status));
}

// A block binds to a pointer to its first element. The leading dimension is the matrix's: its stride(0).
void factor(cudaStream_t /*stream*/, cusolverDnHandle_t solver, double* a, int* info) {
  int count = 0;
  check(cusolverDnDpotrf_bufferSize(solver, lower, side, a, n, &count));
  auto* work = static_cast<double*>(sluice::stream_scratch(count * index_t{sizeof(double)}));
  check(cusolverDnDpotrf(solver, lower, side, a, n, work, count, info));
}

void solve(cudaStream_t /*stream*/, cublasHandle_t blas, const double* diagonal, double* a) {
  check(cublasDtrsm(blas, CUBLAS_SIDE_RIGHT, lower, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, side, side, &one, diagonal, n, a,
                    n));
}

void subtract_square(cudaStream_t /*stream*/, cublasHandle_t blas, const double* a, double* c) {
  check(cublasDsyrk(blas, lower, CUBLAS_OP_N, side, side, &minus_one, a, n, &one, c, n));
}

void subtract_product(cudaStream_t /*stream*/, cublasHandle_t blas, const double* a, const double* b, double* c) {
  check(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, side, side, side, &minus_one, a, n, b, n, &one, c, n));
}

/// The covariance of a random walk that keeps 99% of its value at each step.
SLUICE_FN double covariance(index_t row, index_t col) {
  return std::pow(0.99, std::abs(static_cast<double>(row - col)));
}

/// Its factor, which is known.
SLUICE_FN double known_factor(index_t row, index_t col) {
  return covariance(row, col) * (col == 0 ? 1 : std::sqrt(1 - 0.99 * 0.99));
}

sluice::runtime_options options_from(int argc, char** argv) {
  if (argc == 1) return {};
  const std::string mib = argc == 3 && argv[1] == std::string("--memory-limit") ? argv[2] : "";
  if (mib.empty() || mib.size() > 9 || mib.find_first_not_of("0123456789") != std::string::npos) {
    throw std::runtime_error("usage: 16_cholesky [--memory-limit MiB]");
  }
  return {.memory_limit = std::stoll(mib) << 20, .spill = true};
}

}  // namespace

int main(int argc, char** argv) try {
  const sluice::runtime rt(options_from(argc, argv));
  if (!rt.device().is_cuda()) {
    std::puts("skipped: cuBLAS needs a GPU");
    return 0;
  }
  // The libraries store by columns, so the first index is the column.
  const sluice::buffer<double, 2> a(rt, {n, n}, sluice::no_init);
  const auto set = [] SLUICE_FN(index_t col, index_t row, view<double, 2> m, index_t first) {
    m(col, row) = covariance(row, first + col);
  };
  for (index_t first = 0; first < n; first += side)
    sluice::for_each({side, n}, set, sluice::discard(a.slice(first, side)), first);
  const auto tile = [&](index_t row, index_t col) {
    return a.block({col * side, (col + 1) * side}, {row * side, (row + 1) * side});
  };

  constexpr index_t tiles = n / side;
  const sluice::buffer<int> infos(rt, tiles);
  for (index_t k = 0; k < tiles; ++k) {
    sluice::on_stream(factor, sluice::cusolver, tile(k, k), infos.slice(k, 1));
    for (index_t i = k + 1; i < tiles; ++i) sluice::on_stream(solve, sluice::cublas, tile(k, k), tile(i, k));
    for (index_t j = k + 1; j < tiles; ++j) {
      sluice::on_stream(subtract_square, sluice::cublas, tile(j, k), tile(j, j));
      for (index_t i = j + 1; i < tiles; ++i) {
        sluice::on_stream(subtract_product, sluice::cublas, tile(i, k), tile(j, k), tile(i, j));
      }
    }
  }
  if (sluice::max(infos).get() != 0) throw std::runtime_error("the matrix is not positive definite");

  const auto error_at = [] SLUICE_FN(index_t col, index_t row, view<const double, 2> l, index_t first) {
    return row >= first + col ? std::abs(l(col, row) - known_factor(row, first + col)) : 0;
  };
  double error = 0;
  for (index_t first = 0; first < n; first += side) {
    error +=
        sluice::transform_reduce({side, n}, 0.0, sluice::plus{}, error_at, a.slice(first, side), first).get() / n / n;
  }
  std::printf("the mean error of L is %.1e, and %d MiB were evicted\n", error,
              static_cast<int>(rt.stats().evicted_bytes >> 20));
  return error < 1e-13 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
