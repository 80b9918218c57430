// The totals of a stage that reduces. They are combined in an order that depends on the launch's shape alone.
#pragma once

#include <cstring>
#include <sluice/detail/algorithm/fold.hpp>
#include <sluice/detail/iterate/mail.hpp>
#include <sluice/detail/kernel.hpp>
#include <sluice/operators.hpp>

SLUICE_DETAIL_DEVICE_CALLS_BEGIN

namespace sluice::detail {

/// In place of the rule of a stage that does not reduce.
struct no_rule {
  using state = char;
};

template <class Rule>
concept reducing = !std::same_as<Rule, no_rule>;

/// A `partial<T>`, as threads pass it on. The last word says whether it has a value.
template <class T>
struct total_words {
  static constexpr int count = words_for(sizeof(T)) + 1;
  unsigned words[count];

  SLUICE_FN static total_words of(const partial<T>& total) {
    total_words made{};
    std::memcpy(made.words, &total.value, sizeof(T));
    made.words[count - 1] = total.has ? 1 : 0;
    return made;
  }

  template <class Op>
  SLUICE_FN void add_to(partial<T>& total, const Op& op) const {
    T value;
    std::memcpy(static_cast<void*>(&value), words, sizeof(T));
    if (words[count - 1] != 0) total.take(value, op);
  }
};

#ifdef __CUDACC__
/// Its identity is known, which is -0.
template <class Op, class T>
concept sum_of_numbers = std::same_as<Op, plus> && std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

/// For a whole warp. The first lane gets the total.
template <class T, class Op>
__device__ void combine_lanes(partial<T>& mine, const Op& op) {
  if constexpr (sum_of_numbers<Op, T>) {
    T sum = mine.has ? mine.value : static_cast<T>(-0.0);
#pragma unroll
    for (int distance = warp_threads / 2; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
    mine = {sum, true};
  } else {
#pragma unroll
    for (int distance = warp_threads / 2; distance > 0; distance /= 2) {
      auto other = total_words<T>::of(mine);
      for (unsigned& word : other.words) word = __shfl_xor_sync(~0U, word, distance);
      other.add_to(mine, op);
    }
  }
}

/// For a whole block.
template <class T, class Op>
__device__ void leave_for_first_warp(partial<T> mine, const Op& op, total_words<T>* of_warps) {
  combine_lanes(mine, op);
  if (threadIdx.x % warp_threads == 0) of_warps[threadIdx.x / warp_threads] = total_words<T>::of(mine);
}

/// For the first warp, after a barrier. Its first lane gets the block's total.
template <class T, class Op>
__device__ partial<T> total_of_warps(const Op& op, const total_words<T>* of_warps) {
  partial<T> total;
  if (threadIdx.x < blockDim.x / warp_threads) of_warps[threadIdx.x].add_to(total, op);
  combine_lanes(total, op);
  return total;
}
#endif

}  // namespace sluice::detail

SLUICE_DETAIL_DEVICE_CALLS_END
