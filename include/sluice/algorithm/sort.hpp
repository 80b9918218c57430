// Stable sorts in place, through all rows. Each returns at once. Without a comparison the order is
// that of `<`, with NaNs last as in NumPy, in any order among themselves.
#pragma once

#include <sluice/detail/cpu_sort.hpp>
#include <sluice/detail/cub_call.hpp>
#include <sluice/detail/sequence.hpp>

#ifdef __CUDACC__
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#endif

namespace sluice {

namespace detail {

struct ascending {
  template <class T>
  SLUICE_FN bool operator()(const T& a, const T& b) const {
    return a < b || (is_nan(b) && !is_nan(a));
  }
};

#ifdef __CUDACC__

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

template <class Key, class Value>
void radix_sort(Key* keys, Value* values, index_t count, cudaStream_t stream) {
  constexpr bool has_values = !std::same_as<Value, no_values>;
  const auto size = static_cast<std::size_t>(count);
  auto* spare_keys = static_cast<Key*>(take_scratch(size * sizeof(Key)));
  auto* spare_values = has_values ? static_cast<Value*>(take_scratch(size * sizeof(Value))) : nullptr;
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
    auto* leading = static_cast<index_t*>(take_scratch(sizeof(index_t)));
    const auto blocks = static_cast<unsigned>(least(1024, divide_up(count, block_threads)));
    const auto rotate = [&]<class T>(T* data, T* spare) {
      for (const bool is_first_pass : {true, false}) {
        move_nans_last<<<blocks, block_threads, 0, stream>>>(keys, data, spare, count, leading, is_first_pass);
      }
    };
    if constexpr (has_values) rotate(values, spare_values);
    rotate(keys, spare_keys);
  }
}

#endif

inline namespace SLUICE_DETAIL_COMPILER {

template <class Key, class Value, class Less>
void sort_items(const site& at, const region& keys, const region& values, const Less& less) {
  const index_t count = keys.bytes / size_of<Key>;
  if (keys.memory == nullptr) return;
  core& owner = core_of(keys);
#ifdef __CUDACC__
  if (is_gpu(owner) && count > 0) {
    submit_stream_call(
        at, own_uses<2>{updating(keys), updating(values)}, [count, less](const use* own, cudaStream_t stream) {
          auto* key = pointer_in<Key>(own[0]);
          auto* value = pointer_in<Value>(own[1]);
          if constexpr (std::same_as<Less, ascending> && std::is_arithmetic_v<Key>) {
            radix_sort(key, value, count, stream);
          } else {
            with_scratch([&](void* scratch, std::size_t& bytes) {
              if constexpr (std::same_as<Value, no_values>) {
                return cub::DeviceMergeSort::StableSortKeys(scratch, bytes, key, count, less, stream);
              } else {
                return cub::DeviceMergeSort::StableSortPairs(scratch, bytes, key, value, count, less, stream);
              }
            });
          }
        });
    return;
  }
#endif
  if (count == 0) return;
  using body = cpu_sort<Key, Value, Less>;
  static constexpr kernel_code code{.on_cpu = [](const void* arguments, index_t first, index_t last) {
    static_cast<const body*>(arguments)->on_cpu(first, last);
  }};
  const workspace room(at, owner, 2 * count, size_of<typename body::entry>);
  own_uses<3> own{updating(keys), updating(values), overwriting(room.all())};
  draft task(at, task_kind::portable_kernel, own.data(), 3);
  task.set_arguments([&] {
    return body{less, pointer_in<Key>(own[0]), pointer_in<Value>(own[1]), pointer_in<typename body::entry>(own[2]),
                count};
  });
  task.submit_items(code, 1);
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace detail

inline namespace SLUICE_DETAIL_COMPILER {

template <detail::buffer_data X, detail::function_like Less = detail::ascending>
  requires(!detail::read_only_data<X> && !detail::data<Less>)
void sort(X&& x, Less less = {}, detail::origin where = detail::origin::here()) {
  detail::refuse_temporary_borrows<X>();
  detail::sort_items<detail::item_of<X>, detail::no_values>(detail::site("sort", where), detail::region_of(x),
                                                            detail::region(), less);
}

/// Sorts the keys, and moves each value with its key.
template <detail::buffer_data Keys, detail::buffer_data Values, detail::function_like Less = detail::ascending>
  requires(!detail::read_only_data<Keys> && !detail::read_only_data<Values>)
void sort_by_key(Keys&& keys, Values&& values, Less less = {}, detail::origin where = detail::origin::here()) {
  detail::refuse_temporary_borrows<Keys, Values>();
  const detail::site at("sort_by_key", where);
  detail::check_same_size(at, keys.size(), values.size());
  detail::check_apart(at, detail::region_of(keys), detail::region_of(values));
  detail::sort_items<detail::item_of<Keys>, detail::item_of<Values>>(at, detail::region_of(keys),
                                                                     detail::region_of(values), less);
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice
