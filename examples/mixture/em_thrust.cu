// The rival: the same passes over the same layout, each a Thrust call that returns its sum to the host.
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/transform_reduce.h>

#include <chrono>
#include <cuda/std/functional>
#include <deque>

#include "mixture/em.hpp"
#include "mixture/gaussian.hpp"

namespace mixture {
namespace {

/// Keeps Thrust's temporary memory from call to call, so that it is not timed in cudaMalloc and cudaFree.
class scratch_pool {
 public:
  using value_type = char;

  char* allocate(std::size_t bytes) {
    for (block& each : blocks_) {
      if (each.is_taken || each.memory.size() < bytes) continue;
      each.is_taken = true;
      return each.memory.data().get();
    }
    blocks_.push_back({thrust::device_vector<char>(bytes), true});
    return blocks_.back().memory.data().get();
  }

  void deallocate(const char* address, std::size_t /*bytes*/) noexcept {
    for (block& each : blocks_) {
      if (each.memory.data().get() == address) each.is_taken = false;
    }
  }

 private:
  struct block {
    thrust::device_vector<char> memory;
    bool is_taken;
  };
  std::deque<block> blocks_;
};

struct workspace {
  view<const double, 2> columns;
  double* log_totals;
  scratch_pool scratch;
};

template <int D>
struct point_density {
  view<const double, 2> columns;
  view<const component<D>> components;
  double* log_totals;

  SLUICE_FN double operator()(index_t i) const {
    return log_totals[i] = log_density(components, point<D>::from(columns, i));
  }
};

template <int D>
struct share {
  view<const double, 2> columns;
  component<D> own;
  const double* log_totals;

  SLUICE_FN moments<D> operator()(index_t i) const { return own.share_of(point<D>::from(columns, i), log_totals[i]); }
};

template <class T, class F>
T sum_over_points(workspace& space, const F& f) {
  const thrust::counting_iterator<index_t> first(0);
  return thrust::transform_reduce(thrust::cuda::par(space.scratch), first, first + space.columns.extent(1), f, T{},
                                  cuda::std::plus<T>{});
}

template <int D>
fit run_blocking(workspace& space, const model& start, int iterations) {
  thrust::device_vector<component<D>> on_device(start.size());
  const auto began = std::chrono::steady_clock::now();
  std::vector<component<D>> components = to_components<D>(start);
  const auto e_step = [&] {
    thrust::copy(components.begin(), components.end(), on_device.begin());
    const view<const component<D>> all(on_device.data().get(), on_device.size());
    return sum_over_points<double>(space, point_density<D>{space.columns, all, space.log_totals});
  };

  fit result;
  result.log_likelihood = e_step();
  for (; result.iterations < iterations; ++result.iterations) {
    for (component<D>& each : components) {
      each.move_to(sum_over_points<moments<D>>(space, share<D>{space.columns, each, space.log_totals}),
                   space.columns.extent(1));
    }
    result.log_likelihood = e_step();
  }
  result.components = to_model(components);
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  return result;
}

}  // namespace

fit fit_with_thrust(sluice::device gpu, const points& data, const model& start, int iterations) {
  if (const cudaError_t status = cudaSetDevice(gpu.ordinal()); status != cudaSuccess) {
    throw std::runtime_error(std::string("cudaSetDevice: ") + cudaGetErrorString(status));
  }
  const thrust::device_vector<double> values(data.values.begin(), data.values.end());
  thrust::device_vector<double> log_totals(data.rows);
  workspace space{view<const double, 2>(values.data().get(), data.columns, data.rows), log_totals.data().get(), {}};
  const auto run = with_columns(data.columns, [](auto d) { return &run_blocking<decltype(d)::value>; });
  run(space, start, 1);  // Keeps the upload and first-use costs out of the time
  return run(space, start, iterations);
}

}  // namespace mixture
