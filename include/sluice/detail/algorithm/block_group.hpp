// Blocks that work on one thing together: a cluster, or part of a cooperative grid.
#pragma once

#include <sluice/detail/algorithm/thread_group.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// The room that each block has for handing a value to the others.
inline constexpr index_t block_slot_bytes = 512;

inline namespace SLUICE_DETAIL_COMPILER {

/// One or more thread groups, with a thread group's operations. If there are more, each is a block.
struct block_group {
  thread_group own;
  int block = 0;
  int blocks = 1;
  unsigned* arrivals = nullptr;  ///< Starts as zero. Null for a cluster, whose barrier is hardware.
  char* slots = nullptr;

  [[nodiscard]] SLUICE_FN int rank() const { return block * block_threads + own.rank(); }
  [[nodiscard]] SLUICE_FN int size() const { return blocks * own.size(); }

  SLUICE_FN void sync() const {
    own.sync();
#ifdef __CUDA_ARCH__
    if (blocks > 1) meet();
#endif
  }

  /// Every member gets the total. The members that have a value must be the first ones.
  template <class T, class Op>
  [[nodiscard]] SLUICE_FN partial<T> total_of(partial<T> mine, const Op& op) const {
    mine = own.combine(mine, op);
    if (blocks > 1) {
      const partial<T>* all = publish(mine);
      mine = {};
      for (int other = own.rank(); other < blocks; other += block_threads) mine = on_partials<Op>{op}(mine, all[other]);
      mine = own.combine(mine, op);
    }
    sync();
    return own.broadcast(mine);
  }

  /// Every member gets the first one's value.
  template <class T>
  [[nodiscard]] SLUICE_FN T broadcast(T value) const {
    if (blocks > 1) value = *publish(value);
    sync();
    return own.broadcast(value);
  }

  template <class T, class Op>
  [[nodiscard]] SLUICE_FN partial<T> before(const partial<T>& mine, partial<T>& total, const Op& op) const {
    const partial<T> within = own.before(mine, total, op);
    if (blocks == 1) return within;
    const on_partials<Op> join{op};
    const partial<T>* all = publish(total);
    partial<T> earlier_blocks;
    total = {};
    for (int other = own.rank(); other - own.rank() < blocks; other += block_threads) {
      partial<T> round;
      const partial<T> earlier = own.before(other < blocks ? all[other] : partial<T>{}, round, op);
      if (other == block) earlier_blocks = join(total, earlier);
      total = join(total, round);
    }
    sync();
    return join(own.broadcast(earlier_blocks, block % block_threads), within);
  }

 private:
  /// Each block's leader hands in a value. They can be read until the next `sync`.
  template <class T>
  [[nodiscard]] SLUICE_FN const T* publish(const T& value) const {
    static_assert(size_of<T> <= block_slot_bytes, "sluice: a team's values must be smaller than 512 bytes");
    auto* all = reinterpret_cast<T*>(slots);
    if (own.is_leader()) all[block] = value;
    sync();
    return all;
  }

#ifdef __CUDA_ARCH__
  __device__ void meet() const {
#if __CUDA_ARCH__ >= 900
    if (arrivals == nullptr) {
      asm volatile("barrier.cluster.arrive.release;\n\tbarrier.cluster.wait.acquire;" ::: "memory");
      return;
    }
#endif
    if (own.is_leader()) {
      // The arrivals add up to the top bit, so it flips when the last block comes.
      constexpr unsigned top = 1U << 31U;
      constexpr int most_naps = 1 << 30;  // Minutes: the members have made different calls
      __threadfence();
      const unsigned found = atomicAdd(arrivals, block == 0 ? top - static_cast<unsigned>(blocks - 1) : 1U);
      for (int naps = 0; ((atomicAdd(arrivals, 0U) ^ found) & top) == 0; ++naps) {
        if (naps == most_naps) __trap();
        __nanosleep(200);
      }
      __threadfence();
    }
    __syncthreads();
  }
#endif
};

/// A kernel body that calls `work(group, k)` for each `k` below `count`.
template <class Work>
struct each_block_group {
  Work work;
  index_t count;
  int group_size;
  int blocks;  ///< The most for one block group
  unsigned* arrivals;
  char* slots;

  void on_cpu(index_t first, index_t last) const {
    for (index_t k = first; k < last; ++k) work(block_group(), k);
  }

#ifdef __CUDACC__
  __device__ void on_gpu() const {
    block_group mine{thread_group(group_size)};
    const int shift = __ffs(group_size) - 1;
    index_t stride = (static_cast<index_t>(gridDim.x) * block_threads) >> shift;
    index_t k = (static_cast<index_t>(blockIdx.x) * block_threads + threadIdx.x) >> shift;
    if (blocks > 1) {
#if __CUDA_ARCH__ >= 900
      const bool is_cluster = __clusterSizeInBlocks() > 1;
#else
      const bool is_cluster = false;
#endif
      // A cooperative grid has only as many blocks as run at once, and these are shared out.
      const unsigned each =
          is_cluster ? blocks : least(blocks, gridDim.x / static_cast<unsigned>(least(count, gridDim.x)));
      stride = gridDim.x / each;
      k = blockIdx.x / each;
      if (k >= stride) return;
      mine.block = static_cast<int>(blockIdx.x % each);
      mine.blocks = static_cast<int>(each);
      mine.arrivals = is_cluster ? nullptr : arrivals + k;
      mine.slots = slots + k * each * block_slot_bytes;
    }
#pragma unroll 1
    for (; k < count; k += stride) work(mine, k);
  }
#endif
};

}  // namespace SLUICE_DETAIL_COMPILER
}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
