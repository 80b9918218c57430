// A stable merge sort for a GPU. Blocks sort tiles, and then each pass doubles the length of the runs.
//
// CUB's would not do: in CUDA 12.9 and 13.0 its kernels read before their programmatic dependency has
// ended, and it loses items if the comparison is no strict weak order.
#pragma once

#include <sluice/detail/algorithm/cub_call.hpp>
#include <sluice/detail/algorithm/merge_path.hpp>

#ifdef __CUDACC__
SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// A tile of larger keys would not fit in shared memory.
inline constexpr std::size_t largest_merged_key = 64;

/// Room for a `T`, which need not have a default constructor.
template <class T>
union uninitialized {
  __device__ uninitialized() {}  // NOLINT(modernize-use-equals-default): that would be deleted
  T value;
};

/// A block's keys, in shared memory. Values stay where they are until the end: only their places move.
template <class Key, class Value>
class merge_tile {
  static constexpr bool has_values = !std::same_as<Value, no_values>;
  // Odd, so that the threads of a warp start in different banks. For 2^26 keys of 4 bytes on an H200, 9 to 15 are
  // within 6% of each other, and with values so are 5 to 9.
  static constexpr int per_thread =
      sizeof(Key) <= 4 ? (has_values ? 7 : 11)
                       : (sizeof(Key) <= 8 ? 9 : (sizeof(Key) <= 16 ? 5 : (sizeof(Key) <= 32 ? 3 : 1)));

 public:
  static constexpr int capacity = per_thread * block_threads;

  struct storage {
    alignas(Key) unsigned char keys[(capacity + 1) * sizeof(Key)];  // A merge reads one ahead
    std::uint16_t places[has_values ? capacity : 1];
    int lefts[block_threads];
  };

  /// The tile is `left_size` items from `left` on, and the rest from `right` on.
  struct source {
    index_t left;
    index_t right;
    int left_size;

    [[nodiscard]] __device__ index_t at(int i) const { return i < left_size ? left + i : right + (i - left_size); }
  };

  __device__ merge_tile(storage& shared, const Key* keys, const source& from, int size)
      : shared_(shared), keys_(reinterpret_cast<Key*>(shared.keys)), from_(from), size_(size) {
    each_in_turn([&](int k, int i) { held_[k].value = keys[from.at(i)]; });
    each_in_turn([&](int k, int i) {
      keys_[i] = held_[k].value;
      if constexpr (has_values) shared_.places[i] = static_cast<std::uint16_t>(i);
    });
    __syncthreads();
  }

  template <class Less>
  __device__ void sort(const Less& less) {
    sort_own(less);
#pragma unroll 1
    for (int run = per_thread, threads = 2; run < size_; run *= 2, threads *= 2) {
      const int start = (thread() & -threads) * per_thread;
      merge({::min(start, size_), ::min(start + run, size_), ::min(start + 2 * run, size_)}, less);
    }
  }

  /// Each thread gives the pair that holds its own items.
  template <class Less>
  __device__ void merge(const run_pair<int>& runs, const Less& less) {
    const int first = ::min(thread() * per_thread, size_);
    int left = runs.left_at(first, keys_, less);
    int right = runs.right_at(first, left);
    shared_.lefts[thread()] = left;
    Key a = keys_[left];
    Key b = keys_[right];
    each_own([&](int k, int /*i*/) {
      const bool takes_right = right < runs.end && (left >= runs.middle || compare(less, b, a));
      const int taken = takes_right ? right++ : left++;
      held_[k].value = takes_right ? b : a;
      if constexpr (has_values) places_[k] = shared_.places[taken];
      if (takes_right) {
        b = keys_[taken + 1];
      } else {
        a = keys_[taken + 1];
      }
    });
    __syncthreads();
    // Each thread ends where the next began, unless the comparison is no strict weak order.
    const bool fits = first + per_thread >= runs.end || left == shared_.lefts[thread() + 1];
    if (__syncthreads_and(fits ? 1 : 0) != 0) put_back();
  }

  /// The outputs may be where the tile came from.
  __device__ void store(Key* keys_out, [[maybe_unused]] const Value* values, [[maybe_unused]] Value* values_out) const {
    each_in_turn([&](int /*k*/, int i) { keys_out[i] = keys_[i]; });
    if constexpr (has_values) {
      Value moved[per_thread];
      each_in_turn([&](int k, int i) { moved[k] = values[from_.at(shared_.places[i])]; });
      __syncthreads();
      each_in_turn([&](int k, int i) { values_out[i] = moved[k]; });
    }
  }

 private:
  [[nodiscard]] __device__ static int thread() { return static_cast<int>(threadIdx.x); }

  template <class Less>
  [[nodiscard]] __device__ static bool compare(const Less& less, const Key& a, const Key& b) {
    return static_cast<bool>(less(a, b));
  }

  /// Calls `each(k, i)` where this thread's `k`th item is the tile's `i`th.
  template <class Each>
  __device__ __forceinline__ void each_from(int first, int stride, const Each& each) const {
#pragma unroll
    for (int k = 0; k < per_thread; ++k) {
      if (first + k * stride < size_) each(k, first + k * stride);
    }
  }
  template <class Each>
  __device__ __forceinline__ void each_in_turn(const Each& each) const {
    each_from(thread(), block_threads, each);
  }
  template <class Each>
  __device__ __forceinline__ void each_own(const Each& each) const {
    each_from(thread() * per_thread, 1, each);
  }

  /// An odd-even transposition sort, in registers.
  template <class Less>
  __device__ void sort_own(const Less& less) {
    each_own([&](int k, int i) {
      held_[k].value = keys_[i];
      places_[k] = i;
    });
    const int own = size_ - thread() * per_thread;
#pragma unroll
    for (int round = 0; round < per_thread; ++round) {
#pragma unroll
      for (int k = round % 2; k + 1 < per_thread; k += 2) {
        if (k + 1 < own && compare(less, held_[k + 1].value, held_[k].value)) {
          exchange(held_[k].value, held_[k + 1].value);
          exchange(places_[k], places_[k + 1]);
        }
      }
    }
    put_back();
  }

  template <class T>
  __device__ static void exchange(T& a, T& b) {
    const T first = a;
    a = b;
    b = first;
  }

  __device__ void put_back() {
    each_own([&](int k, int i) {
      keys_[i] = held_[k].value;
      if constexpr (has_values) shared_.places[i] = static_cast<std::uint16_t>(places_[k]);
    });
    __syncthreads();
  }

  storage& shared_;
  Key* keys_;
  source from_;
  int size_;
  uninitialized<Key> held_[per_thread];
  int places_[per_thread];
};

template <class Key, class Value>
struct sort_arrays {
  Key* keys;
  Value* values;
};

/// What a pass has found out before it merges.
struct merge_plan {
  index_t* lefts;  ///< For each tile of the output, where it begins and ends in its left run
  int* is_invalid;
};

template <class Key, class Value, class Less>
__global__ void __launch_bounds__(block_threads)
    sort_tiles(sort_arrays<Key, Value> from, sort_arrays<Key, Value> to, index_t count, int* is_invalid, Less less) {
  using tile = merge_tile<Key, Value>;
  __shared__ typename tile::storage shared;
  if (is_invalid != nullptr && (blockIdx.x | threadIdx.x) == 0) *is_invalid = 0;
  const index_t first = index_t{blockIdx.x} * tile::capacity;
  const auto size = static_cast<int>(least(tile::capacity, count - first));
  tile own(shared, from.keys, {first, first, size}, size);
  own.sort(less);
  own.store(to.keys + first, from.values, to.values == nullptr ? nullptr : to.values + first);
}

/// Two neighbouring threads find the two ends of a tile.
template <class Key, class Less>
__global__ void __launch_bounds__(block_threads)
    plan_merges(const Key* keys, index_t count, index_t run, index_t tile_size, merge_plan plan, Less less) {
  const index_t thread = index_t{blockIdx.x} * block_threads + threadIdx.x;
  const index_t first = thread / 2 * tile_size;
  const index_t last = least(count, first + tile_size);
  const bool is_end = thread % 2 == 1;
  index_t left = 0;
  if (first < count) {
    left = run_pair<index_t>::around(first, run, count).left_at(is_end ? last : first, keys, less);
    plan.lefts[thread] = left;
  }
  const index_t begin = __shfl_xor_sync(~0U, left, 1);
  if (first < count && is_end && !is_valid_piece(begin, left, last - first)) *plan.is_invalid = 1;
}

template <class Key, class Value, class Less>
__global__ void __launch_bounds__(block_threads) merge_tiles(sort_arrays<Key, Value> from, sort_arrays<Key, Value> to,
                                                             index_t count, index_t run, merge_plan plan, Less less) {
  using tile = merge_tile<Key, Value>;
  __shared__ typename tile::storage shared;
  const index_t first = index_t{blockIdx.x} * tile::capacity;
  const auto size = static_cast<int>(least(tile::capacity, count - first));
  const index_t begin = plan.lefts[2 * index_t{blockIdx.x}];
  const index_t end = plan.lefts[2 * index_t{blockIdx.x} + 1];
  // Runs are tiles times a power of two, so a mask finds the start of the pair.
  const index_t start = (blockIdx.x & -(2 * (run / tile::capacity))) * tile::capacity;
  typename tile::source parts{begin, least(count, start + run) + (first - begin), static_cast<int>(end - begin)};
  if (*plan.is_invalid != 0) parts = {first, first, size};
  tile own(shared, from.keys, parts, size);
  own.merge({0, parts.left_size, size}, less);
  own.store(to.keys + first, from.values, to.values == nullptr ? nullptr : to.values + first);
}

/// For a stream call. `values` is null if there are none.
template <class Key, class Value, class Less>
  requires(sizeof(Key) <= largest_merged_key)
void merge_sort(Key* keys, Value* values, index_t count, const Less& less, cudaStream_t stream) {
  constexpr index_t tile_size = merge_tile<Key, Value>::capacity;
  const index_t tiles = divide_up(count, tile_size);
  const sort_arrays<Key, Value> given{keys, values};
  sort_arrays<Key, Value> now = given;
  sort_arrays<Key, Value> next = given;
  merge_plan plan{};
  if (tiles > 1) {
    next = {scratch_for<Key>(count), values != nullptr ? scratch_for<Value>(count) : nullptr};
    plan = {scratch_for<index_t>(2 * tiles), scratch_for<int>(1)};
  }
  // The last pass must end in the given arrays.
  if (std::bit_width(static_cast<std::uint64_t>(tiles - 1)) % 2 == 1) std::swap(now, next);
  launch_blocks(sort_tiles<Key, Value, Less>, tiles, stream, given, now, count, plan.is_invalid, less);
  for (index_t run = tile_size; run < count; run *= 2, std::swap(now, next)) {
    launch_blocks(plan_merges<Key, Less>, divide_up(2 * tiles, block_threads), stream, now.keys, count, run, tile_size,
                  plan, less);
    launch_blocks(merge_tiles<Key, Value, Less>, tiles, stream, now, next, count, run, plan, less);
  }
}

}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
#endif
