// Conjugate gradients with cuSPARSE and cuBLAS, in a loop that never visits the host.
#include <cstdio>
#include <sluice/cublas.hpp>
#include <sluice/cusparse.hpp>
#include <sluice/loop/repeat_until.hpp>
#include <sluice/sluice.hpp>
#include <stdexcept>
#include <vector>

using sluice::index_t, sluice::view;

namespace {

void require_success(int status) {
  if (status != 0) throw std::runtime_error("a library returned status " + std::to_string(status));
}

// Descriptors only hold pointers and sizes. Made here, from the arguments, they leave no data unnamed.
void multiply(cudaStream_t /*stream*/, cusparseHandle_t sparse, const int* starts, const int* columns,
              view<const double> values, view<const double> x, double* y) {
  const index_t rows = x.size();
  cusparseConstSpMatDescr_t matrix = nullptr;
  cusparseConstDnVecDescr_t in = nullptr;
  cusparseDnVecDescr_t out = nullptr;
  require_success(cusparseCreateConstCsr(&matrix, rows, rows, values.size(), starts, columns, values.data(),
                                         CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  const std::shared_ptr<const void> owns_matrix(matrix, cusparseDestroySpMat);
  require_success(cusparseCreateConstDnVec(&in, rows, x.data(), CUDA_R_64F));
  const std::shared_ptr<const void> owns_in(in, cusparseDestroyDnVec);
  require_success(cusparseCreateDnVec(&out, rows, y, CUDA_R_64F));
  const std::shared_ptr<const void> owns_out(out, cusparseDestroyDnVec);

  const double whole = 1;
  const double none = 0;
  std::size_t bytes = 0;
  require_success(cusparseSpMV_bufferSize(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &whole, matrix, in, &none, out,
                                          CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT, &bytes));
  require_success(cusparseSpMV(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &whole, matrix, in, &none, out, CUDA_R_64F,
                               CUSPARSE_SPMV_ALG_DEFAULT, sluice::stream_scratch(bytes)));
}

// The result stays on the device. In host memory it would need a synchronise, which no graph can hold.
void inner_product(cudaStream_t /*stream*/, cublasHandle_t blas, view<const double> x, const double* y, double* out) {
  require_success(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
  require_success(cublasDdot(blas, static_cast<int>(x.size()), x.data(), 1, y, 1, out));
}

/// The five-point Laplacian of a square grid, by compressed rows.
struct laplacian {
  explicit laplacian(int across) {
    for (int cell = 0; cell < across * across; ++cell) {
      for (const int other : {cell - across, cell - 1, cell, cell + 1, cell + across}) {
        const bool is_in_line = other % across == cell % across || other / across == cell / across;
        if (other < 0 || other >= across * across || !is_in_line) continue;
        columns.push_back(other);
        values.push_back(other == cell ? 4 : -1);
      }
      starts.push_back(static_cast<int>(columns.size()));
    }
  }

  std::vector<int> starts{0};
  std::vector<int> columns;
  std::vector<double> values;
};

}  // namespace

int main() try {
  if (!sluice::default_runtime().device().is_cuda()) {
    std::puts("skipped: cuSPARSE needs a GPU");
    return 0;
  }
  constexpr int across = 127;
  constexpr int cells = across * across;
  const laplacian on_host(across);
  const sluice::buffer<int> starts(on_host.starts);
  const sluice::buffer<int> columns(on_host.columns);
  const sluice::buffer<double> values(on_host.values);

  // A square membrane under an even load.
  const sluice::buffer<double> r(std::vector<double>(cells, 1.0 / (across + 1) / (across + 1)));
  const sluice::buffer<double> p = r.clone();
  const sluice::buffer<double> x(cells);
  const sluice::buffer<double> q(cells);
  const sluice::scalar<double> rr;
  const sluice::scalar<double> next_rr;
  const sluice::scalar<double> pq;
  const sluice::scalar<bool> done;

  const auto advance = [] SLUICE_FN(index_t i, double top, double bottom, const double* along, const double* image,
                                    double* solution, double* residual) {
    solution[i] += top / bottom * along[i];
    residual[i] -= top / bottom * image[i];
  };
  const auto turn = [] SLUICE_FN(index_t i, double top, double bottom, const double* residual, double* along) {
    along[i] = residual[i] + top / bottom * along[i];
  };
  const auto judge = [] SLUICE_FN(index_t, double now, double& before, bool& is_small) {
    before = now;
    is_small = now < 1e-24;
  };

  sluice::on_stream(inner_product, sluice::cublas, r, r, rr);
  const sluice::scalar<index_t> steps = sluice::repeat_until(done, 1000, [&] {
    sluice::on_stream(multiply, sluice::cusparse, starts, columns, values, p, q);
    sluice::on_stream(inner_product, sluice::cublas, p, q, pq);
    sluice::for_each(cells, advance, rr, pq, p, q, x, r);
    sluice::on_stream(inner_product, sluice::cublas, r, r, next_rr);
    sluice::for_each(cells, turn, next_rr, rr, r, p);
    sluice::for_each(1, judge, next_rr, rr, done);
  });

  std::printf("the middle sags by %.5f, after %ld steps\n", x.slice(cells / 2, 1).to_vector()[0], steps.get());
  std::printf("%ld loops were driven from the host\n", sluice::default_runtime().stats().host_driven_loops);
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
