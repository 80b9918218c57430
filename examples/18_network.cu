// Trains a small network with cuBLAS. The products are recordable, so whole steps are replayed as graphs.
#include <cmath>
#include <cstdio>
#include <random>
#include <sluice/algorithm.hpp>
#include <sluice/cublas.hpp>
#include <stdexcept>
#include <vector>

using sluice::index_t, sluice::view;

namespace {

using matrix = sluice::buffer<float, 2>;

/// c = a b, where either may be transposed. cuBLAS stores by columns, so it is asked for c' = b' a'.
void product(cudaStream_t /*stream*/, cublasHandle_t blas, view<const float, 2> a, cublasOperation_t on_a,
             view<const float, 2> b, cublasOperation_t on_b, view<float, 2> c) {
  const float all = 1;
  const float nothing = 0;
  const auto status =
      cublasSgemm_64(blas, on_b, on_a, c.extent(1), c.extent(0), a.extent(on_a == CUBLAS_OP_N ? 1 : 0), &all, b.data(),
                     b.stride(0), a.data(), a.stride(0), &nothing, c.data(), c.stride(0));
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

void set_product(const matrix& c, const matrix& a, cublasOperation_t on_a, const matrix& b, cublasOperation_t on_b) {
  // The promise: what `product` queues depends only on these arguments.
  sluice::on_stream(sluice::recordable(product), sluice::cublas, a, on_a, b, on_b, sluice::discard(c));
}

matrix random_matrix(index_t rows, index_t cols, float spread, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal(0, spread);
  std::vector<float> values(static_cast<std::size_t>(rows * cols));
  for (float& each : values) each = normal(random);
  return sluice::buffer<float>(values).reshape(rows, cols);
}

}  // namespace

int main() try {
  if (!sluice::default_runtime().device().is_cuda()) {
    std::puts("skipped: cuBLAS needs a GPU");
    return 0;
  }
  constexpr index_t samples = 512;
  constexpr index_t inputs = 4;
  constexpr index_t units = 64;
  const matrix x = random_matrix(samples, inputs, 1, 1);
  const matrix first = random_matrix(inputs, units, 0.5F, 2);
  const matrix second = random_matrix(units, 1, 0.1F, 3);
  const matrix hidden({samples, units});
  const matrix miss({samples, 1});
  const matrix hidden_slope({samples, units});
  const matrix first_slope({inputs, units});
  const matrix second_slope({units, 1});
  const sluice::scalar<float> loss;

  const auto rectify = [] SLUICE_FN(index_t i, float* h) { h[i] = std::max(h[i], 0.0F); };
  // It is to learn the distance between its first two inputs.
  const auto compare = [] SLUICE_FN(index_t i, view<const float, 2> in, float* out) {
    out[i] -= std::abs(in(i, 0) - in(i, 1));
    return out[i] * out[i] / samples;
  };
  const auto mask = [] SLUICE_FN(index_t i, const float* h, float* slope) { slope[i] = h[i] > 0 ? slope[i] : 0; };
  const auto descend = []
      SLUICE_FN(index_t i, float rate, const float* slope, float* w) { w[i] -= rate * slope[i] / samples; };

  constexpr int steps = 3000;
  float first_loss = 0;
  for (int step = 0; step < steps; ++step) {
    set_product(hidden, x, CUBLAS_OP_N, first, CUBLAS_OP_N);
    sluice::for_each(hidden.size(), rectify, hidden);
    set_product(miss, hidden, CUBLAS_OP_N, second, CUBLAS_OP_N);
    sluice::transform_reduce(samples, 0.0F, sluice::plus{}, compare, x, miss, sluice::into(loss));

    set_product(second_slope, hidden, CUBLAS_OP_T, miss, CUBLAS_OP_N);
    set_product(hidden_slope, miss, CUBLAS_OP_N, second, CUBLAS_OP_T);
    sluice::for_each(hidden.size(), mask, hidden, hidden_slope);
    set_product(first_slope, x, CUBLAS_OP_T, hidden_slope, CUBLAS_OP_N);

    // A value that changes at each step goes to a kernel. In a recordable call it would need a new recording each time.
    const float rate = 0.05F * static_cast<float>(steps - step) / steps;
    sluice::for_each(first.size(), descend, rate, first_slope, first);
    sluice::for_each(second.size(), descend, rate, second_slope, second);
    if (step == 0) first_loss = loss.get();
  }

  std::printf("the loss fell from %.3f to %.3f\n", first_loss, loss.get());
  const sluice::runtime_stats totals = sluice::default_runtime().stats();
  std::printf("%ld of %ld tasks were replayed\n", totals.replayed_tasks, totals.tasks);
  return loss.get() < first_loss / 20 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
