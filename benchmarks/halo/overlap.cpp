#include <sluice/mpi.hpp>

#include "halo.hpp"

namespace bench::halo {
namespace {

class overlap final : public variant {
 public:
  explicit overlap(const std::vector<float>& start)
      : rows_(std::ssize(start) / columns - 2),
        split_(world_, rows_ * world_.size(), {.periodic = true}),
        u_(sluice::buffer<float>(start).reshape(rows_ + 2, columns)),
        v_(u_.clone()) {}

  void run(int steps, step_parts parts) override {
    for (int step = 0; step < steps; ++step) {
      if (parts.exchanges) split_.exchange_halos(u_);
      if (!parts.computes) continue;
      smooth_rows(2, rows_ - 2);
      smooth_rows(1, 1);
      smooth_rows(rows_, 1);
      u_.swap(v_);
    }
    sluice::default_runtime().wait();
  }

  [[nodiscard]] std::vector<float> field() const override { return u_.to_vector(); }

 private:
  void smooth_rows(index_t first, index_t count) const {
    sluice::for_each({count, sluice::range(1, columns - 1)}, smooth{}, u_.slice(first - 1, count + 2),
                     v_.slice(first, count));
  }

  sluice::mpi::communicator world_{MPI_COMM_WORLD};
  index_t rows_;
  sluice::mpi::row_split split_;
  sluice::buffer<float, 2> u_;
  sluice::buffer<float, 2> v_;
};

}  // namespace

std::unique_ptr<variant> make_overlap(const std::vector<float>& start) { return std::make_unique<overlap>(start); }

}  // namespace bench::halo
