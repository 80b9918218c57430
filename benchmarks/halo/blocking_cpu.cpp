#include <mpi.h>

#include "halo.hpp"

namespace bench::halo {
namespace {

class blocking_on_cpu final : public variant {
 public:
  explicit blocking_on_cpu(const std::vector<float>& start)
      : rows_(std::ssize(start) / columns - 2), u_(start), v_(start) {}

  void run(int steps, step_parts parts) override {
    for (int step = 0; step < steps; ++step) {
      float* u = u_.data();
      if (parts.exchanges) exchange_by_hand(u + columns, u + rows_ * columns, u, u + (rows_ + 1) * columns);
      if (!parts.computes) continue;
      float* v = v_.data();
#pragma omp parallel for
      for (index_t i = 1; i <= rows_; ++i) {
        for (index_t k = i * columns + 1; k < (i + 1) * columns - 1; ++k) {
          v[k] = smooth::mean(u[k], u[k - columns], u[k + columns], u[k - 1], u[k + 1]);
        }
      }
      u_.swap(v_);
    }
  }

  [[nodiscard]] std::vector<float> field() const override { return u_; }

 private:
  index_t rows_;
  std::vector<float> u_;
  std::vector<float> v_;
};

}  // namespace

void exchange_by_hand(const float* first, const float* last, float* above, float* below) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const auto shift = [](const float* out, int to, float* in, int from) {
    MPI_Sendrecv(out, columns, MPI_FLOAT, to, 0, in, columns, MPI_FLOAT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  };
  shift(last, (rank + 1) % size, above, (rank + size - 1) % size);
  shift(first, (rank + size - 1) % size, below, (rank + 1) % size);
}

std::unique_ptr<variant> make_blocking_on_cpu(const std::vector<float>& start) {
  return std::make_unique<blocking_on_cpu>(start);
}

}  // namespace bench::halo
