// CUB's side of the benchmarks over 2^27 floats.
#include <thrust/iterator/transform_iterator.h>

#include <cmath>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>

#include "rows.cuh"

namespace bench {

namespace {

struct exponentials {
  float top;
  float sum;
};

struct lift {
  __host__ __device__ exponentials operator()(float x) const { return {x, 1}; }
};

struct merge {
  __device__ exponentials operator()(exponentials a, exponentials b) const {
    const float top = fmaxf(a.top, b.top);
    return {top, a.sum * __expf(a.top - top) + b.sum * __expf(b.top - top)};
  }
};

}  // namespace

void flat_sum(benchmark::State& state) {
  const float* x = big_input::get().raw.get();
  const auto total = make_device_array<float>(1);
  time_cub(state, [&](void* scratch, std::size_t& bytes, cudaStream_t queue) {
    return cub::DeviceReduce::Sum(scratch, bytes, x, total.get(), all_items, queue);
  });
  check_total(download(total.get(), 1)[0]);
}

void cub_segmented(benchmark::State& state, const std::vector<index_t>& offsets) {
  const auto rows = static_cast<int>(offsets.size() - 1);
  const std::vector<int> narrow(offsets.begin(), offsets.end());
  const auto starts = make_device_array<int>(narrow.size());
  check(cudaMemcpy(starts.get(), narrow.data(), narrow.size() * sizeof(int), cudaMemcpyDefault));
  check(cudaDeviceSynchronize());
  const auto totals = make_device_array<exponentials>(offsets.size());
  const auto items = thrust::make_transform_iterator(big_input::get().raw.get(), lift{});
  time_cub(state, [&](void* scratch, std::size_t& bytes, cudaStream_t queue) {
    return cub::DeviceSegmentedReduce::Reduce(scratch, bytes, items, totals.get(), rows, starts.get(), starts.get() + 1,
                                              merge{}, exponentials{-1e30F, 0}, queue);
  });
  std::vector<float> got;
  for (const exponentials& each : download(totals.get(), offsets.size() - 1))
    got.push_back(each.top + std::log(each.sum));
  check_rows(got, offsets);
}

void cub_scan(benchmark::State& state) {
  const float* x = big_input::get().raw.get();
  const auto out = make_device_array<float>(all_items);
  time_cub(state, [&](void* scratch, std::size_t& bytes, cudaStream_t queue) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, x, out.get(), all_items, queue);
  });
  check_total(download(out.get() + all_items - 1, 1)[0]);
}

void cub_sort(benchmark::State& state) {
  const float* x = big_input::get().raw.get();
  const auto keys = make_device_array<float>(all_items);
  const auto spare = make_device_array<float>(all_items);
  const float* sorted = nullptr;
  time_cub(state, [&](void* scratch, std::size_t& bytes, cudaStream_t queue) {
    cub::DoubleBuffer<float> both(keys.get(), spare.get());
    check(cudaMemcpyAsync(keys.get(), x, all_items * sizeof(float), cudaMemcpyDefault, queue));
    const cudaError_t status = cub::DeviceRadixSort::SortKeys(scratch, bytes, both, all_items, 0, 32, queue);
    sorted = both.Current();
    return status;
  });
  check_sorted(download(sorted, all_items));
}

void cub_copy_if(benchmark::State& state) {
  const float* x = big_input::get().raw.get();
  const auto out = make_device_array<float>(all_items);
  const auto count = make_device_array<index_t>(1);
  time_cub(state, [&](void* scratch, std::size_t& bytes, cudaStream_t queue) {
    return cub::DeviceSelect::If(scratch, bytes, x, out.get(), count.get(), all_items, is_kept{}, queue);
  });
  check_kept(download(out.get(), static_cast<std::size_t>(download(count.get(), 1)[0])));
}

}  // namespace bench
