// Conjugate gradients on the five-point Laplacian, with cuSPARSE and cuBLAS. An iteration is one solve.
#include <sluice/cusparse.hpp>
#include <sluice/loop/repeat_until.hpp>

#include "ways.cuh"

namespace bench::sparse_cg {
namespace {

constexpr int across = 128;
constexpr int cells = across * across;
constexpr int entries = 5 * cells - 4 * across;
constexpr double small_enough = 1e-16 * cells;
constexpr int most_steps = 1000;
constexpr int runs = 20;

struct compressed_rows {
  compressed_rows() {
    for (int cell = 0; cell < cells; ++cell) {
      for (const int other : {cell - across, cell - 1, cell, cell + 1, cell + across}) {
        if (other < 0 || other >= cells || (other % across != cell % across && other / across != cell / across))
          continue;
        columns.push_back(other);
        values.push_back(other == cell ? 4 : -1);
      }
      starts.push_back(static_cast<int>(columns.size()));
    }
  }

  /// For a right side of ones.
  void check_solution(const std::vector<double>& x) const {
    for (std::size_t row = 0; row < x.size(); ++row) {
      double total = 0;
      for (auto k = static_cast<std::size_t>(starts[row]); std::cmp_less(k, starts[row + 1]); ++k) {
        total += values[k] * x[static_cast<std::size_t>(columns[k])];
      }
      require(std::abs(total - 1) < 1e-5, "the residual");
    }
  }

  std::vector<int> starts{0};
  std::vector<int> columns;
  std::vector<double> values;
};

/// The descriptors of y = A x.
class product {
 public:
  product(const int* starts, const int* columns, const double* values, const double* x, double* y) {
    check_library(cusparseCreateConstCsr(&matrix_, cells, cells, entries, starts, columns, values, CUSPARSE_INDEX_32I,
                                         CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    check_library(cusparseCreateConstDnVec(&in_, cells, x, CUDA_R_64F));
    check_library(cusparseCreateDnVec(&out_, cells, y, CUDA_R_64F));
  }
  product(const product&) = delete;
  product& operator=(const product&) = delete;
  ~product() {
    cusparseDestroySpMat(matrix_);
    cusparseDestroyDnVec(in_);
    cusparseDestroyDnVec(out_);
  }

  [[nodiscard]] std::size_t work_bytes(cusparseHandle_t sparse) const {
    std::size_t bytes = 0;
    check_library(cusparseSpMV_bufferSize(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix_, in_, &zero, out_,
                                          CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT, &bytes));
    return bytes;
  }
  void queue(cusparseHandle_t sparse, void* work) const {
    check_library(cusparseSpMV(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix_, in_, &zero, out_, CUDA_R_64F,
                               CUSPARSE_SPMV_ALG_DEFAULT, work));
  }

 private:
  static constexpr double one = 1;
  static constexpr double zero = 0;

  cusparseConstSpMatDescr_t matrix_ = nullptr;
  cusparseConstDnVecDescr_t in_ = nullptr;
  cusparseDnVecDescr_t out_ = nullptr;
};

void dot(cudaStream_t /*stream*/, cublasHandle_t blas, const double* x, const double* y, double* out) {
  check_library(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
  check_library(cublasDdot(blas, cells, x, 1, y, 1, out));
}

struct begin_solve {
  SLUICE_FN void operator()(index_t i, double* x, double* r, double* p, double* rr) const {
    x[i] = 0;
    r[i] = p[i] = 1;
    if (i == 0) *rr = cells;
  }
};

// A number is given by value where the host has it, and else by its address.
SLUICE_FN double number_in(double value) { return value; }
SLUICE_FN double number_in(const double* address) { return *address; }

template <class Number>
struct advance {
  SLUICE_FN void operator()(index_t i, Number rr, Number pq, const double* p, const double* q, double* x,
                            double* r) const {
    const double length = number_in(rr) / number_in(pq);
    x[i] += length * p[i];
    r[i] -= length * q[i];
  }
};

template <class Number>
struct turn {
  SLUICE_FN void operator()(index_t i, Number next_rr, Number rr, const double* r, double* p) const {
    p[i] = r[i] + number_in(next_rr) / number_in(rr) * p[i];
  }
};

struct judge {
  SLUICE_FN void operator()(index_t /*i*/, double next_rr, double& rr, bool& done) const {
    rr = next_rr;
    done = rr < small_enough;
  }
};

template <class Function, class... Arguments>
__global__ void for_cells(Arguments... arguments) {
  Function()(blockIdx.x * blockDim.x + threadIdx.x, arguments...);
}

__global__ void judge_in_graph(const double* next_rr, double* rr, double* steps, cudaGraphConditionalHandle goes_on) {
  *rr = *next_rr;
  const bool is_done = *rr < small_enough || ++*steps >= most_steps;
  if (is_done) *steps = 0;
  cudaGraphSetConditional(goes_on, is_done ? 0 : 1);
}

template <class Way>
struct problem {
  using vector = typename Way::template array<double>;

  Way way;
  compressed_rows on_host{};
  typename Way::template array<int> starts = way.upload(on_host.starts);
  typename Way::template array<int> columns = way.upload(on_host.columns);
  vector values = way.upload(on_host.values);
  vector x = way.upload(std::vector<double>(cells));
  vector r = way.upload(std::vector<double>(cells));
  vector p = way.upload(std::vector<double>(cells));
  vector q = way.upload(std::vector<double>(cells));
};

struct by_hand : problem<by_hand_on_a_stream> {
  template <class Function, class... Arguments>
  void on_cells(Arguments... arguments) const {
    way.launch(cells / threads_in_a_block, for_cells<Function, Arguments...>, arguments...);
  }
  template <std::invocable Solve>
  void time_solves(benchmark::State& state, const Solve& solve) const {
    time_runs(state, 1, [&] {
      return seconds_for([&] {
        on_cells<begin_solve>(x, r, p, numbers);
        solve();
        synchronize(way.queue());
      });
    });
    on_host.check_solution(download(x, cells));
  }

  double* numbers = way.upload(std::vector<double>(4));
  sluice::detail::cusparse_state sparse_state;
  cusparseHandle_t sparse = sparse_state.on(way.queue());
  product image{starts, columns, values, p, q};
  device_array<char> work = make_device_array<char>(image.work_bytes(sparse) + 1);
};

// The host reads each dot product.
void on_stream(benchmark::State& state) {
  const by_hand it;
  const auto read_dot = [&](const double* a, const double* b) {
    double result = 0;
    check_library(cublasDdot(it.way.blas(), cells, a, 1, b, 1, &result));
    return result;
  };
  it.time_solves(state, [&] {
    double rr = cells;
    for (int step = 0; step < most_steps && rr >= small_enough; ++step) {
      it.image.queue(it.sparse, it.work.get());
      it.on_cells<advance<double>>(rr, read_dot(it.p, it.q), it.p, it.q, it.x, it.r);
      const double before = std::exchange(rr, read_dot(it.r, it.r));
      it.on_cells<turn<double>>(rr, before, it.r, it.p);
    }
  });
}

void as_graph(benchmark::State& state) {
  const by_hand it;
  double* rr = it.numbers;
  double* next_rr = it.numbers + 1;
  double* pq = it.numbers + 2;
  const executable solve = instantiate(capture_while(it.way.queue(), [&](cudaGraphConditionalHandle goes_on) {
    it.image.queue(it.sparse, it.work.get());
    it.way.call(dot, it.p, it.q, pq);
    it.on_cells<advance<const double*>>(rr, pq, it.p, it.q, it.x, it.r);
    it.way.call(dot, it.r, it.r, next_rr);
    it.on_cells<turn<const double*>>(next_rr, rr, it.r, it.p);
    judge_in_graph<<<1, 1, 0, it.way.queue()>>>(next_rr, rr, it.numbers + 3, goes_on);
  }));
  it.time_solves(state, [&] { check(cudaGraphLaunch(solve.get(), it.way.queue())); });
}

void multiply(cudaStream_t /*stream*/, cusparseHandle_t sparse, const int* starts, const int* columns,
              const double* values, const double* x, double* y) {
  const product image(starts, columns, values, x, y);
  image.queue(sparse, sluice::stream_scratch(image.work_bytes(sparse)));
}

void with_sluice(benchmark::State& state) {
  const problem<through_sluice> it{};
  const sluice::runtime& rt = it.way.rt;
  const sluice::scalar<double> rr(rt);
  const sluice::scalar<double> next_rr(rt);
  const sluice::scalar<double> pq(rt);
  const sluice::scalar<bool> done(rt);
  const auto step = [&] {
    sluice::on_stream(multiply, sluice::cusparse, it.starts, it.columns, it.values, it.p, it.q);
    sluice::on_stream(dot, sluice::cublas, it.p, it.q, pq);
    sluice::for_each(cells, advance<double>{}, rr, pq, it.p, it.q, it.x, it.r);
    sluice::on_stream(dot, sluice::cublas, it.r, it.r, next_rr);
    sluice::for_each(cells, turn<double>{}, next_rr, rr, it.r, it.p);
    sluice::for_each(1, judge{}, next_rr, rr, done);
  };
  time_runs(state, 1, [&] {
    return seconds_for([&] {
      sluice::for_each(cells, begin_solve{}, it.x, it.r, it.p, rr);
      state.counters["steps"] = static_cast<double>(sluice::repeat_until(done, most_steps, step).get());
    });
  });
  state.counters["host_driven"] = static_cast<double>(rt.stats().host_driven_loops);
  it.on_host.check_solution(it.x.to_vector());
}

const registrar cases([] {
  add_runs("sparse_cg/16384/stream", runs, 1, on_stream);
  add_runs("sparse_cg/16384/graph", runs, 1, as_graph);
  add_runs("sparse_cg/16384/sluice", runs, 1, with_sluice);
});

}  // namespace
}  // namespace bench::sparse_cg
