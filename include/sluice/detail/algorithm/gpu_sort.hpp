// Chooses how a GPU sorts. Large keys and values stay in place while their indices are sorted, and then move once.
#pragma once

#include <sluice/detail/algorithm/merge_sort.hpp>
#include <sluice/detail/algorithm/radix_sort.hpp>
#include <sluice/detail/algorithm/sort_order.hpp>

#ifdef __CUDACC__
SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// Larger values do not go through the passes of a sort.
inline constexpr std::size_t largest_carried_value = 16;

template <std::size_t Bytes>
using sized_word = std::conditional_t<
    Bytes <= 2, std::conditional_t<Bytes == 1, std::uint8_t, std::uint16_t>,
    std::conditional_t<Bytes == 4, std::uint32_t, std::conditional_t<Bytes == 8, std::uint64_t, uint4>>>;

template <class Word, std::size_t Count>
struct words {
  Word parts[Count];
};

/// The bytes of a `T`. Types of one size and alignment share their kernels, and need no constructor.
template <class T>
using bytes_of = words<sized_word<alignof(T)>, sizeof(T) / sizeof(sized_word<alignof(T)>)>;

template <class Key>
concept radix_key = (std::integral<Key> && sizeof(Key) <= 8) || one_of<Key, float, double>;

/// CUB knows neither the wide characters nor, in every version, `bool`.
template <radix_key Key>
auto* as_radix_keys(Key* keys) {
  if constexpr (std::floating_point<Key>) {
    return keys;
  } else if constexpr (std::is_signed_v<Key>) {
    return reinterpret_cast<std::make_signed_t<sized_word<sizeof(Key)>>*>(keys);
  } else {
    return reinterpret_cast<sized_word<sizeof(Key)>*>(keys);
  }
}

template <class Key, class Less>
struct by_key_at {
  Less less;
  const Key* keys;

  __device__ bool operator()(index_t a, index_t b) const { return static_cast<bool>(less(keys[a], keys[b])); }
};

template <class Index>
__global__ void __launch_bounds__(block_threads) number_items(Index* order, index_t count) {
  const index_t i = index_t{blockIdx.x} * block_threads + threadIdx.x;
  if (i < count) order[i] = i;
}

/// Neighbouring threads move neighbouring words.
template <class Word, std::size_t Count>
__global__ void __launch_bounds__(block_threads)
    gather(const words<Word, Count>* from, words<Word, Count>* to, const index_t* order, index_t count) {
  constexpr auto width = static_cast<index_t>(Count);
  const index_t stride = index_t{gridDim.x} * block_threads;
  for (index_t i = index_t{blockIdx.x} * block_threads + threadIdx.x; i < count * width; i += stride) {
    to[i / width].parts[i % width] = from[order[i / width]].parts[i % width];
  }
}

/// Item `i` becomes what item `order[i]` was.
template <class Word, std::size_t Count>
void permute(words<Word, Count>* items, const index_t* order, index_t count, cudaStream_t stream) {
  constexpr index_t most_blocks = 1 << 16;
  auto* spare = scratch_for<words<Word, Count>>(count);
  const index_t blocks = least(most_blocks, divide_up(count * static_cast<index_t>(Count), block_threads));
  launch_blocks(gather<Word, Count>, blocks, stream, items, spare, order, count);
  check_cuda(
      cudaMemcpyAsync(items, spare, static_cast<std::size_t>(count) * sizeof(*items), cudaMemcpyDefault, stream));
  return_scratch(spare);
}

template <class Key, class Value, class Less>
void sort_directly(Key* keys, Value* values, index_t count, [[maybe_unused]] const Less& less, cudaStream_t stream) {
  if constexpr (std::same_as<Less, ascending> && radix_key<Key>) {
    detail::radix_sort(as_radix_keys(keys), values, count, stream);
  } else {
    detail::merge_sort(keys, values, count, less, stream);
  }
}

/// For a stream call. `values` is null if there are none.
template <class Key, class Value, class Less>
void gpu_sort(Key* keys, Value* values, index_t count, const Less& less, cudaStream_t stream) {
  constexpr bool has_values = !std::same_as<Value, no_values>;
  auto* carried = reinterpret_cast<std::conditional_t<has_values, bytes_of<Value>, no_values>*>(values);
  if constexpr (sizeof(Key) <= largest_merged_key && sizeof(Value) <= largest_carried_value) {
    detail::sort_directly(keys, carried, count, less, stream);
  } else {
    auto* order = scratch_for<index_t>(count);
    launch_blocks(number_items<index_t>, divide_up(count, block_threads), stream, order, count);
    if constexpr (sizeof(Key) <= largest_merged_key) {
      detail::sort_directly(keys, reinterpret_cast<bytes_of<index_t>*>(order), count, less, stream);
    } else {
      detail::merge_sort(order, static_cast<no_values*>(nullptr), count, by_key_at<Key, Less>{less, keys}, stream);
      permute(reinterpret_cast<bytes_of<Key>*>(keys), order, count, stream);
    }
    if constexpr (has_values) permute(carried, order, count, stream);
  }
}

}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
#endif
