// CUB's radix sort of numbers, with NaNs last.
#pragma once

#include <sluice/detail/algorithm/cub_call.hpp>
#include <sluice/detail/algorithm/merge_path.hpp>

#ifdef __CUDACC__
#include <cub/device/device_radix_sort.cuh>

namespace sluice::detail {

/// A radix sort puts NaNs whose sign bit is set first. If there are any, the first pass rotates the
/// data into `spare` and the second copies it back. If there are none, both end at once.
template <class Key, class T>
__global__ void move_nans_last(const Key* keys, T* data, T* spare, index_t count, index_t* leading,
                               bool is_first_pass) {
  index_t nans = is_first_pass ? 0 : *leading;
  if (is_first_pass) {
    for (index_t high = is_nan(keys[0]) ? count : 0; nans < high;) {
      const index_t middle = nans + (high - nans) / 2;
      is_nan(keys[middle]) && signbit(keys[middle]) ? nans = middle + 1 : high = middle;
    }
    if (blockIdx.x == 0 && threadIdx.x == 0) *leading = nans;
  }
  const index_t stride = index_t{gridDim.x} * blockDim.x;
  for (index_t i = index_t{blockIdx.x} * blockDim.x + threadIdx.x; nans > 0 && i < count; i += stride) {
    is_first_pass ? spare[i < nans ? count - nans + i : i - nans] = data[i] : data[i] = spare[i];
  }
}

/// For a stream call. `values` is null if there are none.
template <class Key, class Value>
void radix_sort(Key* keys, Value* values, index_t count, cudaStream_t stream) {
  constexpr bool has_values = !std::same_as<Value, no_values>;
  const auto size = static_cast<std::size_t>(count);
  auto* spare_keys = scratch_for<Key>(count);
  auto* spare_values = has_values ? scratch_for<Value>(count) : nullptr;
  cub::DoubleBuffer<Key> both_keys(keys, spare_keys);
  cub::DoubleBuffer<Value> both_values(values, spare_values);  // NOLINT(misc-const-correctness): not for pairs
  with_scratch([&](void* scratch, std::size_t& bytes) {
    constexpr int bits = 8 * sizeof(Key);
    if constexpr (has_values) {
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, both_keys, both_values, count, 0, bits, stream);
    } else {
      return cub::DeviceRadixSort::SortKeys(scratch, bytes, both_keys, count, 0, bits, stream);
    }
  });
  if (both_keys.Current() != keys) {
    check_cuda(cudaMemcpyAsync(keys, spare_keys, size * sizeof(Key), cudaMemcpyDefault, stream));
    if (has_values) check_cuda(cudaMemcpyAsync(values, spare_values, size * sizeof(Value), cudaMemcpyDefault, stream));
  }
  if constexpr (std::floating_point<Key>) {
    auto* leading = scratch_for<index_t>(1);
    const index_t blocks = least(1024, divide_up(count, block_threads));
    const auto rotate = [&]<class T>(T* data, T* spare) {
      for (const bool is_first_pass : {true, false}) {
        launch_blocks(move_nans_last<Key, T>, blocks, stream, keys, data, spare, count, leading, is_first_pass);
      }
    };
    if constexpr (has_values) rotate(values, spare_values);
    rotate(keys, spare_keys);
  }
}

}  // namespace sluice::detail
#endif
