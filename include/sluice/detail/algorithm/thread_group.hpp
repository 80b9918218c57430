// Threads of one block that work on one thing together.
#pragma once

#include <bit>
#include <sluice/detail/algorithm/fold.hpp>
#include <sluice/detail/kernel.hpp>

#ifdef __CUDACC__
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/util_ptx.cuh>
#endif

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// How many threads should share each of `count` runs of about `width` items, within one block.
inline int group_size_for(index_t count, index_t width) {
  constexpr index_t threads_to_fill_a_gpu = 1 << 17;
  // With work for every thread, long shares spare exchanges, but fewer than four threads use too
  // little of each cache line that they ask for. Without, short shares finish sooner.
  const bool fills_it = count >= threads_to_fill_a_gpu * 16 / greatest(width, 1);
  const index_t sparing = greatest(width / (width >= 256 ? 32 : 16), least(4, width / 8));
  const index_t wanted = greatest(fills_it ? sparing : width / 2, 1);
  const bool warps_fill_it = count >= threads_to_fill_a_gpu / 8 && width <= 8192;
  if (wanted >= block_threads && !warps_fill_it) return block_threads;
  return static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(least(wanted, warp_threads))));
}

inline namespace SLUICE_DETAIL_COMPILER {

#ifdef __CUDACC__
__device__ inline unsigned lanes_where(bool holds, unsigned among = ~0U) { return __ballot_sync(among, holds ? 1 : 0); }

/// These replace each thread's words with those of the thread `from`.
template <class Word>
__device__ __noinline__ void exchange_in_warp(Word* words, int count, int from, unsigned among) {
  for (int k = 0; k < count; ++k) words[k] = __shfl_sync(among, words[k], from);
}

template <class Word>
__device__ __noinline__ void exchange_in_block(Word* words, int count, int from) {
  constexpr int batch = 8;
  __shared__ Word staged[batch][block_threads];
  for (int first = 0; first < count; first += batch) {
    __syncthreads();
    for (int k = 0; k < batch && first + k < count; ++k) staged[k][threadIdx.x] = words[first + k];
    __syncthreads();
    for (int k = 0; k < batch && first + k < count; ++k) words[first + k] = staged[k][from];
  }
}
#endif

/// A power of two of a warp's threads, or a whole block. On the CPU it is one thread. All members
/// make the same calls.
class thread_group {
 public:
  thread_group() = default;
#ifdef __CUDACC__
  __device__ explicit thread_group(int size) : rank_(static_cast<int>(threadIdx.x) & (size - 1)), size_(size) {
    if (size < warp_threads) mask_ = own_ = ((1U << size) - 1) << first_lane();
  }
  /// For thread groups that all make the same calls: a warp then exchanges values once, not once for each.
  __device__ thread_group(int size, unsigned lanes_in_step) : thread_group(size) { mask_ = lanes_in_step; }
#endif

  [[nodiscard]] SLUICE_FN int rank() const { return rank_; }
  [[nodiscard]] SLUICE_FN int size() const { return size_; }
  [[nodiscard]] SLUICE_FN bool is_leader() const { return rank_ == 0; }

  /// Afterwards each member sees what the others wrote before.
  SLUICE_FN void sync() const {
#ifdef __CUDA_ARCH__
    if (is_block()) {
      __syncthreads();
    } else if (size_ > 1) {
      __syncwarp(mask_);
    }
#endif
  }

  /// Takes this member's share of the items from `first` up to `last`.
  template <class T, class Load, class Op>
  SLUICE_FN void fold(partial<T>& mine, index_t first, index_t last, const Load& load, const Op& op) const {
    fold_into(mine, first + rank_, last, size_, load, op);
  }

  /// The leader gets the total. The members that have a value must be the first ones.
  template <class T, class Op>
  // NOLINTNEXTLINE(performance-unnecessary-value-param): a GPU changes it
  [[nodiscard]] SLUICE_FN partial<T> combine(partial<T> mine, [[maybe_unused]] const Op& op) const {
#ifdef __CUDA_ARCH__
    if constexpr (bulky<T>) {
      const int valid =
          is_block() ? __syncthreads_count(mine.has ? 1 : 0) : __popc(lanes_where(mine.has, mask_) & own_);
#pragma unroll 1
      for (int distance = size_ / 2; distance > 0; distance /= 2) {
        partial<T> other = mine;
        fetch(other, rank_ ^ distance);
        if (rank_ < distance && rank_ + distance < valid) mine.take(other.value, op);
      }
    } else if (is_block()) {
      using block_reduce = cub::BlockReduce<T, block_threads, cub::BLOCK_REDUCE_WARP_REDUCTIONS>;
      __shared__ typename block_reduce::TempStorage shared;
      const int valid = __syncthreads_count(mine.has ? 1 : 0);
      const auto merge = [&](const T& a, const T& b) { return static_cast<T>(op(a, b)); };
      if (valid > 0) mine.value = block_reduce(shared).Reduce(mine.value, merge, valid);
    } else if (size_ > 1) {
      const int valid = __popc(lanes_where(mine.has, mask_) & own_);
      for (int distance = size_ / 2; distance > 0; distance /= 2) {
        const T other = cub::ShuffleDown<warp_threads>(mine.value, distance, warp_threads - 1, mask_);
        if (rank_ < distance && rank_ + distance < valid) mine.value = static_cast<T>(op(mine.value, other));
      }
    }
#endif
    return mine;
  }

  template <class T>
  [[nodiscard]] SLUICE_FN T broadcast(T value, [[maybe_unused]] int from = 0) const {
#ifdef __CUDA_ARCH__
    if constexpr (bulky<T>) {
      partial<T> given{value, true};
      fetch(given, from);
      return given.value;
    } else if (is_block()) {
      __shared__ cub::Uninitialized<T> shared;
      __syncthreads();
      if (rank_ == from) shared.Alias() = value;
      __syncthreads();
      return shared.Alias();
    } else {
      return size_ > 1 ? cub::ShuffleIndex<warp_threads>(value, first_lane() + from, mask_) : value;
    }
#else
    return value;
#endif
  }

  /// What the members before this one hold, combined in order. `total` becomes what all hold.
  template <class T, class Op>
  [[nodiscard]] SLUICE_FN partial<T> before(partial<T> mine, partial<T>& total, [[maybe_unused]] const Op& op) const {
    partial<T> earlier;
#ifdef __CUDA_ARCH__
    if constexpr (bulky<T>) {
#pragma unroll 1
      for (int distance = 1; distance < size_; distance *= 2) {
        earlier = mine;
        fetch(earlier, ::max(rank_ - distance, 0));
        if (mine.has && rank_ >= distance) earlier.take(mine.value, op);
        if (rank_ >= distance) mine = earlier;
      }
      fetch(total = mine, size_ - 1);
      fetch(earlier = mine, ::max(rank_ - 1, 0));
      earlier.has = earlier.has && rank_ > 0;
    } else if (is_block()) {
      using block_scan = cub::BlockScan<partial<T>, block_threads, cub::BLOCK_SCAN_WARP_SCANS>;
      __shared__ typename block_scan::TempStorage shared;
      __syncthreads();
      block_scan(shared).ExclusiveScan(mine, earlier, partial<T>{}, on_partials<Op>{op}, total);
    } else {
      for (int distance = 1; distance < size_; distance *= 2) {
        const partial<T> other = cub::ShuffleUp<warp_threads>(mine, distance, 0, mask_);
        if (rank_ >= distance) mine = on_partials<Op>{op}(other, mine);
      }
      const partial<T> neighbour = cub::ShuffleUp<warp_threads>(mine, 1, 0, mask_);
      if (rank_ > 0) earlier = neighbour;
      total = broadcast(mine, size_ - 1);
    }
#else
    total = mine;
#endif
    return earlier;
  }

 private:
#ifdef __CUDACC__
  [[nodiscard]] __device__ bool is_block() const { return size_ > warp_threads; }
  [[nodiscard]] __device__ int first_lane() const { return static_cast<int>(threadIdx.x % warp_threads) - rank_; }

  /// Replaces `held` with that of the member `from`. Neither the code nor the shared memory grows with it.
  template <bulky T>
  __device__ void fetch(partial<T>& held, int from) const {
    constexpr auto count = static_cast<int>(sizeof(held) / sizeof(unsigned));
    if (is_block()) {
      exchange_in_block(reinterpret_cast<unsigned*>(&held), count, from);
    } else {
      exchange_in_warp(reinterpret_cast<unsigned*>(&held), count, first_lane() + from, mask_);
    }
  }
#endif

  int rank_ = 0;
  int size_ = 1;
  [[maybe_unused]] unsigned own_ = ~0U;
  [[maybe_unused]] unsigned mask_ = ~0U;
};

/// Scans the items from `first` up to `last` in order, after `carry`, and returns the total. Loads
/// each item once, and calls `store(i, before, through)` for it. `Group` has a thread group's `before`.
template <class Group, class T, class Load, class Op, class Store>
SLUICE_FN partial<T> scan_with([[maybe_unused]] const Group& group, index_t first, index_t last, partial<T> carry,
                               const Load& load, const Op& op, const Store& store) {
  const auto step = [&](partial<T>& running, index_t i, const T& item) {
    const partial<T> earlier = running;
    running.take(item, op);
    store(i, earlier, running.value);
  };
#ifdef __CUDA_ARCH__
  constexpr int run = sizeof(T) <= 32 ? 4 : 1;
  for (index_t start = first; start < last; start += index_t{run} * group.size()) {
    const index_t mine = start + index_t{run} * group.rank();
    T held[run];
    partial<T> own;
#pragma unroll
    for (int k = 0; k < run; ++k) {
      if (mine + k < last) held[k] = static_cast<T>(load(mine + k));
    }
#pragma unroll
    for (int k = 0; k < run; ++k) {
      if (mine + k < last) own.take(held[k], op);
    }
    partial<T> total;
    partial<T> running = on_partials<Op>{op}(carry, group.before(own, total, op));
#pragma unroll
    for (int k = 0; k < run; ++k) {
      if (mine + k < last) step(running, mine + k, held[k]);
    }
    carry = on_partials<Op>{op}(carry, total);
  }
#else
  for (index_t i = first; i < last; ++i) step(carry, i, static_cast<T>(load(i)));
#endif
  return carry;
}

#ifdef __CUDA_ARCH__
/// `scan_with`, with as few copies as can be: CUDA sets a kernel's stack aside for every thread of the GPU.
template <class Group, bulky T, class Load, class Op, class Store>
__device__ __noinline__ void scan_bulky(const Group& group, index_t first, index_t last, partial<T>& carry,
                                        const Load& load, const Op& op, const Store& store) {
  for (index_t start = first; start < last; start += group.size()) {
    const index_t i = start + group.rank();
    partial<T> own;
    if (i < last) own.take(static_cast<T>(load(i)), op);
    partial<T> total;
    partial<T> running = group.before(own, total, op);
    partial<T> earlier = carry;
    if (running.has) earlier.take(running.value, op);
    carry.take(total.value, op);
    if (i < last) {
      (running = earlier).take(own.value, op);
      store(i, earlier, running.value);
    }
  }
}

template <class Group, bulky T, class Load, class Op, class Store>
SLUICE_FN partial<T> scan_with(const Group& group, index_t first, index_t last, partial<T> carry, const Load& load,
                               const Op& op, const Store& store) {
  scan_bulky(group, first, last, carry, load, op, store);
  return carry;
}
#endif

#ifdef __CUDACC__
/// Whole blocks of `threads` threads in all call `work(group, k)` for each `k` below `count`, in groups of `size`.
/// Groups that are part of a warp must all make the same calls.
template <class Work>
__device__ void share_among_groups(index_t count, int size, index_t thread, index_t threads, const Work& work) {
  const int shift = __ffs(size) - 1;
#pragma unroll 1
  for (index_t k = thread >> shift;; k += threads >> shift) {
    const unsigned busy = lanes_where(k < count);
    if (busy == 0) return;
    if (k < count) work(thread_group(size, busy), k);
  }
}
#endif

/// That, as a kernel body.
template <class Work>
struct each_thread_group {
  Work work;
  index_t count;
  int size;

  void on_cpu(index_t first, index_t last) const {
    for (index_t k = first; k < last; ++k) work(thread_group(), k);
  }

#ifdef __CUDACC__
  /// A size that is fixed when compiling sheds the code for the others.
  [[nodiscard]] __device__ int known_size() const {
    if constexpr (requires { Work::group_size; }) {
      return Work::group_size;
    } else {
      return size;
    }
  }

  __device__ void on_gpu() const {
    share_among_groups(count, known_size(), static_cast<index_t>(blockIdx.x) * block_threads + threadIdx.x,
                       static_cast<index_t>(gridDim.x) * block_threads, work);
  }
#endif
};

template <class Work>
void submit_thread_groups(draft& task, index_t count, int size, Work work) {
  task.set_arguments([&] { return each_thread_group<Work>{std::move(work), count, size}; });
  task.submit_items(kernel<each_thread_group<Work>>::code(), task.is_for_gpu() ? count * size : count);
}

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
