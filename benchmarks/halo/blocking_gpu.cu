#include <sluice/runtime.hpp>

#include "../cuda_handles.cuh"
#include "halo.hpp"

namespace bench::halo {
namespace {

constexpr unsigned block_width = 256;
constexpr unsigned rows_per_thread = 8;

__global__ void smooth_by_hand(const float* __restrict__ u, float* __restrict__ v, index_t rows) {
  const index_t j = index_t{blockIdx.x} * block_width + threadIdx.x;
  if (j == 0 || j >= columns - 1) return;
  const index_t first = 1 + index_t{blockIdx.y} * rows_per_thread;
#pragma unroll
  for (index_t i = first; i < first + rows_per_thread; ++i) {
    const index_t k = i * columns + j;
    if (i <= rows) v[k] = smooth::mean(u[k], u[k - columns], u[k + columns], u[k - 1], u[k + 1]);
  }
}

class blocking_on_gpu final : public variant {
 public:
  explicit blocking_on_gpu(const std::vector<float>& start)
      : cells_(start.size()),
        rows_(std::ssize(start) / columns - 2),
        u_(make_device_array<float>(cells_)),
        v_(make_device_array<float>(cells_)) {
    for (float* each : {u_.get(), v_.get()}) copy(each, start.data(), cells_);
    check(cudaStreamSynchronize(queue_.get()));
  }

  void run(int steps, step_parts parts) override {
    const dim3 grid(columns / block_width, static_cast<unsigned>(rows_ + rows_per_thread - 1) / rows_per_thread);
    for (int step = 0; step < steps; ++step) {
      if (parts.exchanges) exchange();
      if (!parts.computes) continue;
      smooth_by_hand<<<grid, block_width, 0, queue_.get()>>>(u_.get(), v_.get(), rows_);
      u_.swap(v_);
    }
    check(cudaGetLastError());
    check(cudaStreamSynchronize(queue_.get()));
  }

  [[nodiscard]] std::vector<float> field() const override {
    std::vector<float> values(cells_);
    copy(values.data(), u_.get(), cells_);
    check(cudaStreamSynchronize(queue_.get()));
    return values;
  }

 private:
  void copy(float* to, const float* from, std::size_t count) const {
    check(cudaMemcpyAsync(to, from, count * sizeof(float), cudaMemcpyDefault, queue_.get()));
  }

  void exchange() const {
    const auto staged = [&](index_t row) { return staging_.get() + row * columns; };
    const auto on_device = [&](index_t row) { return u_.get() + row * columns; };
    copy(staged(0), on_device(1), columns);
    copy(staged(1), on_device(rows_), columns);
    check(cudaStreamSynchronize(queue_.get()));
    exchange_by_hand(staged(0), staged(1), staged(2), staged(3));
    copy(on_device(0), staged(2), columns);
    copy(on_device(rows_ + 1), staged(3), columns);
  }

  std::size_t cells_;
  index_t rows_;
  stream queue_ = make_stream();
  pinned_array<float> staging_ = make_pinned_array<float>(4 * columns);
  device_array<float> u_;
  device_array<float> v_;
};

}  // namespace

std::unique_ptr<variant> make_blocking_on_gpu(const std::vector<float>& start) {
  check(cudaSetDevice(sluice::default_runtime().device().ordinal()));
  return std::make_unique<blocking_on_gpu>(start);
}

}  // namespace bench::halo
